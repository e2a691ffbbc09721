#pragma once

#include <string>
#include <string_view>

#include "models/memory.h"

namespace precog::formats {

struct ShardState {
  std::string shard;
  models::Duration deadline{};
  models::Memory memory;
};

// `wall_offset` is Unix time less monotonic time, now.
std::string state_bytes(const ShardState& state, models::Duration wall_offset);
// Throws std::runtime_error with the cause.
ShardState parse_state(std::string_view bytes, models::Duration wall_offset);

}  // namespace precog::formats
