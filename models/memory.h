#pragma once

#include <optional>

#include "models/rhythms.h"
#include "models/stall_history.h"

namespace precog::models {

// What a shard has learned that is worth keeping when the agent restarts. It holds for one
// deadline. Trends are left out, because a gap in the readings voids them.
struct Memory {
  std::optional<Instant> taken_at;  // Unset when nothing has been learned.
  std::array<StallHistory::Memory, stall_kind_count> stalls;
  Rhythms::Memory rhythms;
};

}  // namespace precog::models
