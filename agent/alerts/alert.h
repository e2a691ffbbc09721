#pragma once

#include <optional>
#include <string>
#include <utility>

#include "common/time.h"

namespace precog::agent {

// A shard's display state, from best to worst, with one more distinction: a cut that lifts within
// the deadline has failed no call, and should wake nobody. The last two are not states, but
// changes of role.
enum class Level : std::uint8_t {
  ok,
  drained,
  warn,
  blind,
  would_cut,
  brief_cut,
  cut,
  demoted,
  promoted
};

inline std::size_t index_of(Level level) { return std::to_underlying(level); }
inline constexpr std::size_t level_count = 9;

// An alert about one shard, or a shared alert about several shards of the same level.
struct Alert {
  enum class Ending : std::uint8_t {
    recovered,
    withdrawn,  // The agent no longer watches the shard.
    replaced,   // By an alert of another level.
    expired,    // It told of an event, from which there is no recovery.
  };

  Level level = Level::ok;
  std::string shard;  // Empty for a shared alert.
  std::string cluster;
  std::size_t shards = 1;
  Instant began;
  std::optional<Instant> ended;
  Ending ending = Ending::recovered;

  std::string cause;
  // The verdict that raised it, or a few names of the shards that share it.
  std::string description;
  std::string history;  // How often and how long it was cut, and its state now.

  // Unique among the alerts that are firing.
  std::pair<Level, std::string> key() const { return {level, shard}; }
};

}  // namespace precog::agent
