#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "tools/lab/reserved_port.h"

namespace precog::lab {

// Forwards TCP connections to a server on loopback, and can drop the bytes of chosen ones.
class TcpForwarder {
 public:
  explicit TcpForwarder(std::uint16_t server_port);

  std::string address() const { return port_.address(); }
  int accepted() const { return accepted_; }
  // Keeps the nth accepted connection open, counting from 0, but drops all its further bytes.
  void silence(int connection) { silenced_ |= std::uint64_t{1} << connection; }
  // Whether that connection has been closed, by either end.
  bool has_closed(int connection) const { return (closed_ >> connection & 1) != 0; }
  // Sends new connections to another server, and leaves the open ones where they are.
  void redirect(std::uint16_t server_port) { server_port_ = server_port; }

 private:
  void run(const std::stop_token& stop);

  ReservedPort port_;
  std::atomic<std::uint16_t> server_port_;
  std::atomic<int> accepted_ = 0;
  std::atomic<std::uint64_t> silenced_ = 0;
  std::atomic<std::uint64_t> closed_ = 0;
  std::jthread thread_;
};

}  // namespace precog::lab
