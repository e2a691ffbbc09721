#pragma once

#include <optional>
#include <vector>

#include "common/time.h"
#include "models/resource_usage.h"

namespace precog::models {

// Tracks a level that rises in bursts. A trend line cannot tell which burst will reach the limit,
// so this estimates the probability from the sizes of recent bursts and the intervals between them.
class BurstTracker {
 public:
  void observe(Instant now, ResourceUsage usage);

  // Whether the level has recently risen mostly in bursts, and still does. The two functions below
  // may be called only while this is true.
  bool rising_in_bursts(Instant now) const;
  double largest() const;
  // The probability that bursts take the level to its limit within this time.
  double chance_of_limit(Instant now, ResourceUsage usage, Duration within) const;

 private:
  struct Burst {
    Instant began;
    Instant ended;
    double from = 0;
    double rise = 0;
  };

  std::vector<Burst> bursts_;  // The last few, oldest first.
  std::optional<double> level_;
};

}  // namespace precog::models
