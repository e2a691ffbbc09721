#pragma once

#include "agent/shard_spec.h"
#include "agent/this_host.h"

namespace precog::agent {

// One mention of a server, on the command line or by a Cluster or Sentinel.
struct DiscoveredServer {
  ConnectionSettings settings;
  // All sure to mean this server; first, the one that was given or announced.
  std::vector<Endpoint> names;
  std::vector<Endpoint> resolved;  // What its host name stands for, if that is one server.
  std::string cluster;             // Empty if it was not discovered.
};

// Makes one shard of all the sightings of a server, under the name that its clients use. The
// earlier sighting has the say.
std::vector<ShardSpec> identify_shards(const std::vector<DiscoveredServer>& sightings,
                                       const ThisHost& host, const AgentOptions& options);

// Throws std::invalid_argument if a shard's own deadline applies to none of the shards.
void check_deadlines(const std::vector<ShardSpec>& specs, const AgentOptions& options);

}  // namespace precog::agent
