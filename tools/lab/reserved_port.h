#pragma once

#include <cstdint>
#include <string>

#include "common/descriptor.h"

namespace precog::lab {

// A loopback port that the kernel hands to nobody else while this lives. A server that sets
// SO_REUSEADDR can listen on it, stop and listen again; meanwhile connections are refused.
class ReservedPort {
 public:
  ReservedPort();

  std::uint16_t number() const { return number_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }
  int fd() const { return socket_.get(); }  // Bound, and not listening.

 private:
  Descriptor socket_;
  std::uint16_t number_ = 0;
};

}  // namespace precog::lab
