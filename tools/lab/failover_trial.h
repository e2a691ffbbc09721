#pragma once

#include <precog/store_types.h>

#include "common/time.h"
#include "tools/lab/redis_server.h"

namespace precog::lab {

struct FailoverStats {
  // Reads that allow a replica, and ended after the freeze.
  int reads = 0;
  int from_replica = 0;
  int timed_out = 0;
  int refused = 0;  // With an error, or unsent.
  int wrong = 0;
  int unfit_verdicts = 0;  // About the replica.
  Duration slowest_read{};

  Duration promotion{};  // From the freeze.
  // From the replica's last answer as a replica until it acknowledged one of the store's writes.
  Duration writes_resumed{};
};

// Reads and writes `key` through a store from several threads, and freezes its primary until the
// Cluster or Sentinel has promoted the replica and a write has succeeded. The primary stays frozen.
FailoverStats run_failover_trial(StoreOptions options, const std::string& key, RedisServer& primary,
                                 RedisServer& replica);

}  // namespace precog::lab
