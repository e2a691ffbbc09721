#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "common/time.h"

namespace precog {

// Sleeps for `duration`, or until a stop is requested. Returns whether to go on.
inline bool sleep_unless_stopped(const std::stop_token& stop, Duration duration) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace precog
