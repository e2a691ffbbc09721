#pragma once

#include <mutex>
#include <optional>

#include "common/backoff.h"
#include "tools/drill/timing.h"

namespace precog::drill {

// The usual circuit breaker, written apart from precog's own so that the rival does not change with
// the product. It opens after some failures in a row, then lets one trial through at a time, with
// growing pauses, until one succeeds. Thread-safe.
class Breaker {
 public:
  enum class Pass : std::uint8_t { refused, ordinary, trial };

  Breaker(int failures_to_open, std::chrono::milliseconds first_pause)
      : failures_to_open_{failures_to_open},
        backoff_{first_pause, 4 * first_pause, std::random_device{}()} {}

  Pass admit(Instant now) {
    const std::scoped_lock lock{mutex_};
    if (!next_trial_) return Pass::ordinary;
    if (now < *next_trial_) return Pass::refused;
    next_trial_ = Instant::max();
    return Pass::trial;
  }

  void report(Pass pass, bool succeeded, Instant now) {
    const std::scoped_lock lock{mutex_};
    if (next_trial_ && pass != Pass::trial) return;  // Sent before it opened.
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
