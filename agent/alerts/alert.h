#pragma once

#include <string>

#include "common/clock.h"

namespace precog::agent {

// A shard's standing, from best to worst, with one more distinction: a cut that lifts within the
// deadline has failed no call, and should wake nobody.
enum class Level : std::uint8_t { ok, drained, warn, blind, would_cut, brief_cut, cut };

inline std::size_t index_of(Level level) { return static_cast<std::size_t>(level); }
inline constexpr std::size_t level_count = 7;

// The trouble of one shard, or of a crowd of shards of one level.
struct Alert {
  enum class Ending : std::uint8_t {
    recovered,
    withdrawn,  // The agent no longer watches the shard.
    replaced,   // By an alert of another level.
  };

  Level level = Level::ok;
  std::string shard;  // Empty for a crowd.
  std::string cluster;
  std::size_t shards = 1;
  Instant began;
  std::optional<Instant> ended;
  Ending ending = Ending::recovered;

  std::string cause;
  std::string description;  // The verdict that raised it, or some of a crowd's names.
  std::string course;       // How often and how long it was cut, and how it stands now.

  // No two alerts that fire at once have the same.
  std::pair<Level, std::string> key() const { return {level, shard}; }
};

}  // namespace precog::agent
