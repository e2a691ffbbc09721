#pragma once

#include "agent/http/shard_stats.h"

// The JSON that the page asks for. Its size does not grow with the fleet.
namespace precog::agent {

// Which shards to list. An empty member matches every shard.
struct FleetQuery {
  std::string text;  // Part of a name, cluster or cause.
  std::string state;
  std::optional<std::string> cluster;
  std::size_t offset = 0;
};

std::string fleet_json(const ShardStats& stats, const AgentStatus& agent, const FleetQuery& query);
std::string shard_json(const ShardStats& stats, const AgentStatus& agent, const std::string& shard);

}  // namespace precog::agent
