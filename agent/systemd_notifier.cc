#include "agent/systemd_notifier.h"

#include <systemd/sd-daemon.h>

#include <asio/io_context.hpp>

namespace precog::agent {

SystemdNotifier::SystemdNotifier(asio::io_context& loop) : timer_{loop} {
  sd_notify(0, "READY=1");
  if (std::uint64_t limit_us = 0; sd_watchdog_enabled(0, &limit_us) > 0) {
    feed_watchdog(Duration{limit_us / 3});
  }
}

SystemdNotifier::~SystemdNotifier() { sd_notify(0, "STOPPING=1"); }

void SystemdNotifier::feed_watchdog(Duration period) {
  timer_.expires_after(period);
  timer_.async_wait([this, period](asio::error_code cancelled) {
    if (cancelled) return;
    sd_notify(0, "WATCHDOG=1");
    feed_watchdog(period);
  });
}

}  // namespace precog::agent
