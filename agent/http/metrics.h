#pragma once

#include "agent/http/census.h"

namespace precog::agent {

// In Prometheus's text format.
std::string metrics_text(const Census& census, const AgentFacts& agent);

}  // namespace precog::agent
