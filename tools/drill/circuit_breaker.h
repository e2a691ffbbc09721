#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <random>

#include "common/backoff.h"
#include "common/time.h"

namespace precog::drill {

// A conventional circuit breaker. It is separate from precog's own, so that this rival does not
// change with the product. It opens after some failures in a row, then lets one trial call through
// at a time, with growing pauses, until one succeeds. Thread-safe.
class CircuitBreaker {
 public:
  enum class Admission : std::uint8_t { refused, ordinary, trial };

  CircuitBreaker(int failures_to_open, Duration first_pause)
      : failures_to_open_{failures_to_open},
        backoff_{first_pause, 4 * first_pause, std::random_device{}()} {}

  Admission admit(Instant now) {
    const std::scoped_lock lock{mutex_};
    if (!next_trial_) return Admission::ordinary;
    if (now < *next_trial_) return Admission::refused;
    next_trial_ = Instant::max();
    return Admission::trial;
  }

  void report(Admission admission, bool succeeded, Instant now) {
    const std::scoped_lock lock{mutex_};
    if (next_trial_ && admission != Admission::trial) return;  // The call predates the opening.
    if (succeeded) {
      failures_ = 0;
      next_trial_.reset();
      backoff_.reset();
    } else if (++failures_ >= failures_to_open_) {
      next_trial_ = now + backoff_.next();
    }
  }

 private:
  std::mutex mutex_;
  int failures_to_open_;
  int failures_ = 0;
  Backoff backoff_;
  std::optional<Instant> next_trial_;  // Set while open.
};

}  // namespace precog::drill
