#include "tools/drill/timing.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "common/clock.h"
#include "common/stoppable_sleep.h"

namespace precog::drill {
namespace {

std::atomic<int> pending_signal{0};

}  // namespace

void defer_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    // A signal that was already ignored, as under nohup, stays ignored.
    if (std::signal(number, [](int caught) { pending_signal = caught; }) == SIG_IGN) {
      std::signal(number, SIG_IGN);
    }
  }
}

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted{pending_signal};
}

void pause_until(Instant instant) {
  do {
    throw_if_interrupted();
    std::this_thread::sleep_until(std::min(instant, clock_now() + 50ms));
  } while (clock_now() < instant);
}

bool sleep_until(Instant instant, const std::stop_token& stop) {
  return sleep_unless_stopped(stop, instant - clock_now());
}

bool poll_until(std::span<pollfd> watched, Instant instant) {
  const Duration left = std::max<Duration>(instant - clock_now(), {});
  const timespec timeout{.tv_sec = left / 1s, .tv_nsec = left % 1s / 1ns};
  return ppoll(watched.data(), watched.size(), &timeout, nullptr) != 0;
}

}  // namespace precog::drill
