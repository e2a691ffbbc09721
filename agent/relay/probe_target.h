#pragma once

#include <string>
#include <vector>

#include "agent/relay/lost_shard_detector.h"
#include "agent/relay/shard_reports.h"

namespace precog::agent {

// Keeps one shard registered for probing, under the right names as its reports change.
class ProbeTarget {
 public:
  // Has the shard probed because the agent of `lost` is gone. Returns what is known so far.
  Liveness suspect(LostShardDetector& detector, const UpstreamReport& lost, Instant now);
  void clear_suspicion(LostShardDetector& detector);

  // Has each name that the upstreams give the shard checked for reachability. Returns the names
  // that it no longer has.
  std::vector<std::string> track_reachability(ReachabilityTracker& tracker,
                                              const ShardReports& reports);

 private:
  std::string suspected_as_;             // Its name in the LostShardDetector, or empty.
  std::vector<std::string> tracked_as_;  // Its names in the ReachabilityTracker.
};

}  // namespace precog::agent
