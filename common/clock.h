#pragma once

#include "common/time.h"

namespace precog {

inline Instant clock_now() { return to_instant(std::chrono::steady_clock::now()); }

// Add this to a time from clock_now() to get Unix time.
inline Duration wall_offset() {
  const auto wall = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  return wall.time_since_epoch() - clock_now().time_since_epoch();
}

}  // namespace precog
