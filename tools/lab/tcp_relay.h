#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "tools/lab/scratch.h"

namespace precog::lab {

// Passes bytes between its clients and a server on loopback, until told to lose them.
class TcpRelay {
 public:
  explicit TcpRelay(std::uint16_t server_port);
  ~TcpRelay();

  std::string address() const { return port_.address(); }
  int accepted() const { return accepted_; }
  // The connection accepted at this place, counting from 0, stays open and passes nothing more.
  void silence(int connection) { silenced_ |= std::uint64_t{1} << connection; }

 private:
  void run(std::uint16_t server_port);

  ReservedPort port_;
  std::atomic<int> accepted_ = 0;
  std::atomic<std::uint64_t> silenced_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace precog::lab
