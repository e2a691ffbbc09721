#pragma once

#include <vector>

#include "common/time.h"

namespace precog::models {

// A stall that is expected at a known time.
struct ExpectedStall {
  Instant due{};
  Duration slack{};  // The stall may begin this much before or after `due`.
  Duration length{};

  // The window in which the stall is expected to begin.
  Instant opens() const { return due - slack; }
  Instant closes() const { return due + slack; }
};

// Finds stalls that recur at a fixed period, even when irregular stalls occur between them.
class PeriodicStalls {
 public:
  struct Recurrence {
    ExpectedStall next;
    Duration period{};
    int misses = 0;
  };
  struct PastStall {
    Instant began;
    Duration length;
  };
  struct SavedState {
    std::vector<PastStall> stalls;
    std::vector<Recurrence> recurrences;
  };

  void observe_stall(Instant began, Duration length);
  // Advances each recurrence whose window closed by `now` without a stall.
  void skip_missed(Instant now);
  // The recurrence whose window opens first, or null.
  const Recurrence* next() const;

  SavedState saved_state() const { return {stalls_, recurrences_}; }
  void restore(Instant now, const SavedState& state);

 private:
  bool fit(Duration period_guess);

  std::vector<PastStall> stalls_;  // The last few, oldest first.
  std::vector<Recurrence> recurrences_;
};

}  // namespace precog::models
