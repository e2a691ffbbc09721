#pragma once

#include <optional>

#include "models/periodic_stalls.h"
#include "models/stall_history.h"

namespace precog::models {

// What a shard's model has learned that is worth keeping across a restart of the agent. It is valid
// for one deadline only. Trends are left out, because a gap in the readings invalidates them.
struct LearnedState {
  std::optional<Instant> taken_at;  // Unset when nothing has been learned.
  std::array<StallHistory::SurvivalTable, stall_kind_count> stalls;
  PeriodicStalls::SavedState periodic;
};

}  // namespace precog::models
