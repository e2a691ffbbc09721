#pragma once

#include <poll.h>

#include <chrono>
#include <span>
#include <stdexcept>
#include <stop_token>

#include "common/time.h"

namespace precog::drill {

// Every call must be answered within this time from when it was due.
inline constexpr Duration deadline = 100ms;

constexpr Duration from_ms(double ms) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double, std::milli>{ms});
}

struct Interval {
  Duration from{};
  Duration to{};

  bool contains(Duration moment) const { return from <= moment && moment < to; }
};

// Unwinds the main thread, whose destructors end the servers and remove their files.
struct Interrupted : std::runtime_error {
  explicit Interrupted(int number) : runtime_error{"interrupted"}, signal{number} {}
  int signal;
};

// From now on, the signals that would end the program make the next two functions throw Interrupted
// instead. Only the main thread may call them.
void defer_interrupts();
void throw_if_interrupted();
void pause_until(Instant instant);

// For the other threads. Returns false if `stop` came first.
bool sleep_until(Instant instant, const std::stop_token& stop);

// False if none is ready by `instant`.
bool poll_until(std::span<pollfd> watched, Instant instant);

}  // namespace precog::drill
