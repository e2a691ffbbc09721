#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "agent/failover/listing.h"
#include "redis/connection.h"

namespace precog::agent {

// A shard that the agent is to watch.
struct ShardSpec {
  ConnectionSettings settings;
  std::string name;  // The address that its clients use.
  std::vector<std::string> aliases;
  std::string cluster;
  std::string resolved;  // Changes when its host name moves to another server. Empty if unknown.
  std::chrono::milliseconds deadline{};
  std::optional<Listing> listing;  // Absent unless Sentinel or a Cluster gives it a primary.
  std::vector<ConnectionSettings> sentinel_logins;  // For the Sentinel that gave the listing.
};

}  // namespace precog::agent
