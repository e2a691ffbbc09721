#pragma once

#include <chrono>
#include <cmath>

#include "common/numbers.h"

namespace precog::models {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;
// Monotonic, from any origin. The models are told the time and never read it.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>{duration}.count();
}
inline Duration from_seconds(double seconds) { return Duration{std::llround(seconds * 1e6)}; }

// The share of a memory that is left after `elapsed`.
inline double decay(Duration elapsed, Duration half_life) {
  return std::exp2(-to_seconds(elapsed) / to_seconds(half_life));
}

}  // namespace precog::models
