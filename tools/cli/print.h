#pragma once

#include <precog/verdict.h>

#include <chrono>
#include <map>
#include <string>

#include "common/printable.h"
#include "proto/role_tracker.h"

namespace google::protobuf {
class Message;
}

namespace precog::cli {

// One line, with every field under its name in the proto.
std::string json_of(const google::protobuf::Message& message);

// Throws std::runtime_error if anything that was printed has been lost, as to a full disk.
void finish_output();

// Prints a flushed line for each shard at first, and then whenever its headline or role changes.
class ChangePrinter {
 public:
  explicit ChangePrinter(bool json) : json_{json} {}
  void print(const Verdict& verdict, std::chrono::system_clock::time_point time);

 private:
  bool json_;
  std::map<std::string, Verdict> last_;
  RoleTracker roles_;
};

}  // namespace precog::cli
