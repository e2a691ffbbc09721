#pragma once

#include <vector>

#include "models/horizon.h"

namespace precog::models {

// A level that climbs in steps. A line through them cannot say which step will be the last, but
// their sizes and the pauses between them give the odds.
class Bursts {
 public:
  void observe(Instant now, Usage usage);

  // Whether the level has lately risen mostly in bursts, and still does. The rest needs this.
  bool explain_climb(Instant now) const;
  double largest() const;
  // The chance that they take the level to its limit within this time.
  double chance_of_limit(Instant now, Usage usage, Duration within) const;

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
