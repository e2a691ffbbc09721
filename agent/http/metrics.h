#pragma once

#include "agent/http/shard_stats.h"

namespace precog::agent {

// In Prometheus's text format.
std::string metrics_text(const ShardStats& stats, const AgentStatus& agent);

}  // namespace precog::agent
