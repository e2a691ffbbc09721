#pragma once

#include <asio/steady_timer.hpp>

namespace precog::agent {

// Tells systemd, if it started the agent, that the agent is ready and that its loop still turns.
class ServiceManager {
 public:
  explicit ServiceManager(asio::io_context& loop);
  ~ServiceManager();

 private:
  void feed_watchdog(std::chrono::microseconds period);

  asio::steady_timer timer_;
};

}  // namespace precog::agent
