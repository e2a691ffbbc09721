#pragma once

#include "agent/shard_spec.h"
#include "agent/this_host.h"

namespace precog::agent {

// One mention of a server, on the command line or by a Cluster or Sentinel.
struct DiscoveredServer {
  ConnectionSettings settings;
  // Addresses that certainly mean this server. The first is the one that was given or announced.
  std::vector<Endpoint> names;
  std::vector<Endpoint> resolved;  // What its host name stands for, if that is one server.
  std::string cluster;             // Empty if it was not discovered.
  std::optional<Listing> listing;
  std::vector<ConnectionSettings> sentinel_logins;
};

// Merges all the mentions of a server into one shard, under the name that its clients use. Where
// they disagree, the earlier mention wins, but of their listings the one with the latest epoch.
std::vector<ShardSpec> identify_shards(const std::vector<DiscoveredServer>& servers,
                                       const ThisHost& host, const AgentOptions& options);

// Throws std::invalid_argument if a shard's own deadline applies to none of the shards.
void check_deadlines(const std::vector<ShardSpec>& specs, const AgentOptions& options);

}  // namespace precog::agent
