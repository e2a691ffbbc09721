#pragma once

#include <thread>
#include <vector>

#include "tools/drill/concurrent_log.h"
#include "tools/drill/scenario.h"
#include "tools/drill/trial_history.h"

namespace precog::drill {

// Sends the shard each kind of call in the traffic directly, every few milliseconds and with no
// timeout. It is independent of every strategy, so its probes show what the shard would have done
// with a diverted call.
class ShardProber {
 public:
  ShardProber(std::uint16_t shard_port, const std::vector<CallStream>& traffic, Instant start);

  std::vector<Probe> probes() const { return probes_.entries(); }

 private:
  ConcurrentLog<Probe> probes_;
  std::vector<std::jthread> threads_;
};

}  // namespace precog::drill
