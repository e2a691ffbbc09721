#pragma once

#include "common/time.h"

// The rule for when a replica may serve stale reads. The agent uses it, and so does a client that
// has no agent.
namespace precog {

inline constexpr Duration max_replica_lag = 2s;
// An idle replication link is quiet for 10 s, and Sentinel waits 30 s by default before it starts
// the failover during which a replica is needed most.
inline constexpr Duration max_replica_staleness = 45s;

// `staleness` is the time since the replica was last known to have all of its primary's writes or,
// where the primary's offset is unknown, since it last received any. So fitness is not a bound.
// `lag` is how far it is behind a primary that is still sending.
inline bool is_fit_replica(Duration staleness, Duration lag = {}) {
  return lag <= max_replica_lag && staleness <= max_replica_staleness;
}

}  // namespace precog
