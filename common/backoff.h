#pragma once

#include <algorithm>
#include <cmath>

#include "common/random.h"

namespace precog {

// The upper bound of the wait after `failures` consecutive failures. It starts at `first` and
// doubles up to `longest`.
inline Duration backoff_ceiling(Duration first, Duration longest, int failures) {
  const double doubled = to_seconds(first) * std::exp2(std::clamp(failures - 1, 0, 64));
  return doubled < to_seconds(longest) ? from_seconds(doubled) : longest;
}

// Exponential backoff with full jitter: each wait is uniform between zero and the ceiling.
class Backoff {
 public:
  Backoff(Duration first, Duration longest, std::uint32_t seed)
      : first_{first}, longest_{longest}, random_{seed} {}

  Duration next() { return random_.between({}, backoff_ceiling(first_, longest_, ++failures_)); }
  void reset() { failures_ = 0; }

 private:
  Duration first_;
  Duration longest_;
  Random random_;
  int failures_ = 0;
};

}  // namespace precog
