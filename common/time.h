#pragma once

#include <chrono>
#include <cmath>

// The project's types for time. Nothing here reads a clock: see common/clock.h for that.
namespace precog {

using namespace std::chrono_literals;

// Traces store microseconds, so a finer unit would keep a replay from matching the live run.
using Duration = std::chrono::microseconds;
// A time on the monotonic clock, whose origin is arbitrary.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline Instant to_instant(std::chrono::steady_clock::time_point time) {
  return std::chrono::floor<Duration>(time);
}

inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>{duration}.count();
}

constexpr double to_milliseconds(Duration duration) {
  return std::chrono::duration<double, std::milli>{duration}.count();
}

inline Duration from_seconds(double seconds) { return Duration{std::llround(seconds * 1e6)}; }

inline Duration scaled(Duration duration, double factor) {
  return Duration{std::llround(static_cast<double>(duration.count()) * factor)};
}

// The share of an exponentially decaying weight that is left after `elapsed`.
inline double decay(Duration elapsed, Duration half_life) {
  return std::exp2(-to_seconds(elapsed) / to_seconds(half_life));
}

}  // namespace precog
