#pragma once

#include <string>
#include <string_view>

#include "models/learned_state.h"

namespace precog::trace {

struct ShardState {
  std::string shard;
  Duration deadline{};
  models::LearnedState learned_state;
};

// `wall_offset` is the current Unix time minus the current monotonic time.
std::string serialize_state(const ShardState& state, Duration wall_offset);
// Throws std::runtime_error with the cause.
ShardState parse_state(std::string_view bytes, Duration wall_offset);

}  // namespace precog::trace
