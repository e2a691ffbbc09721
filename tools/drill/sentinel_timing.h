#pragma once

#include "tools/drill/results.pb.h"

namespace precog::drill {

// Freezes a server several times, and measures how soon a real Sentinel publishes +sdown. That is
// only its first step: a vote and a failover follow before any caller is helped.
ScenarioResult time_sentinel(int down_after_ms, std::uint32_t seed);

}  // namespace precog::drill
