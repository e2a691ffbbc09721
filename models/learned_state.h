#pragma once

#include <optional>

#include "models/periodic_stalls.h"
#include "models/stall_history.h"

namespace precog::models {

// What a shard has learned that is worth keeping when the agent restarts. It holds for one
// deadline. Trends are left out, because a gap in the readings voids them.
struct LearnedState {
  std::optional<Instant> taken_at;  // Unset when nothing has been learned.
  std::array<StallHistory::LearnedState, stall_kind_count> stalls;
  PeriodicStalls::LearnedState rhythms;
};

}  // namespace precog::models
