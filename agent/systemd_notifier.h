#pragma once

#include <asio/steady_timer.hpp>

#include "common/time.h"

namespace precog::agent {

// If systemd started the agent, notifies it that the agent is ready, and feeds its watchdog from
// the event loop.
class SystemdNotifier {
 public:
  explicit SystemdNotifier(asio::io_context& loop);
  ~SystemdNotifier();

 private:
  void feed_watchdog(Duration period);

  asio::steady_timer timer_;
};

}  // namespace precog::agent
