#pragma once

#include <vector>

#include "common/time.h"

namespace precog::models {

// A stall that is expected at a known time.
struct ExpectedStall {
  Instant due{};
  Duration slack{};  // It may begin this much earlier or later.
  Duration length{};

  Instant opens() const { return due - slack; }
  Instant closes() const { return due + slack; }
};

// Finds the stalls that recur on a period, among others that do not.
class PeriodicStalls {
 public:
  struct Rhythm {
    ExpectedStall next;
    Duration period{};
    int misses = 0;
  };
  struct Stall {
    Instant began;
    Duration length;
  };
  struct LearnedState {
    std::vector<Stall> stalls;
    std::vector<Rhythm> rhythms;
  };

  void observe_stall(Instant began, Duration length);
  // Moves on from the appointments that closed by `now` without their stall.
  void skip_missed(Instant now);
  // The one that opens first.
  const Rhythm* next() const;

  LearnedState memory() const { return {stalls_, rhythms_}; }
  void remember(Instant now, const LearnedState& memory);

 private:
  bool fit(Duration period_guess);

  std::vector<Stall> stalls_;  // The last few, oldest first.
  std::vector<Rhythm> rhythms_;
};

}  // namespace precog::models
