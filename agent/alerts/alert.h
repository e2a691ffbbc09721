#pragma once

#include "agent/clock.h"
#include "proto/standing.h"

namespace precog::agent {

// The trouble of one shard, or of a crowd of shards of one standing.
struct Alert {
  enum class Ending : std::uint8_t {
    recovered,
    withdrawn,  // The agent no longer watches the shard.
    replaced,   // By an alert of another standing.
  };

  Standing standing = Standing::ok;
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
  std::pair<Standing, std::string> key() const { return {standing, shard}; }
};

}  // namespace precog::agent
