#include "agent/relay/probe_target.h"

#include <map>
#include <utility>

#include "agent/relay/shard_names.h"
#include "subscription/upstream_supervisor.h"

namespace precog::agent {

Liveness ProbeTarget::suspect(LostShardDetector& detector, const UpstreamReport& lost,
                              Instant now) {
  const Verdict& last = lost.verdict;
  if (suspected_as_ != last.shard) clear_suspicion(detector);
  if (!address_of(last.shard)) return Liveness::unknown;
  suspected_as_ = last.shard;
  return detector.add_suspect(last.shard,
                              {.nearby = has_local_name(last),
                               .deadline = last.deadline,
                               .quiet_since = lost.loss->ended ? now : now - upstream_silence});
}

void ProbeTarget::clear_suspicion(LostShardDetector& detector) {
  detector.remove_suspect(std::exchange(suspected_as_, {}));
}

std::vector<std::string> ProbeTarget::track_reachability(ReachabilityTracker& tracker,
                                                         const ShardReports& reports) {
  std::map<std::string, bool> reported_up;
  for (const auto& [upstream, report] : reports.by_upstream) {
    if (!upstream.empty())
      reported_up[report.verdict.shard] |= !report.loss && says_shard_is_up(report.verdict);
  }
  auto dropped = std::exchange(tracked_as_, {});
  std::erase_if(dropped, [&](const std::string& name) { return reported_up.contains(name); });
  for (const auto& name : dropped) tracker.forget(name);
  for (const auto& [name, is_up] : reported_up) {
    tracker.track(name, is_up);
    tracked_as_.push_back(name);
  }
  return dropped;
}

}  // namespace precog::agent
