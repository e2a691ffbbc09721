#pragma once

#include <set>
#include <unordered_map>

#include "agent/relay/lost_shard_detector.h"
#include "agent/relay/probe_target.h"
#include "agent/relay/report_index.h"
#include "agent/relay/report_intake.h"
#include "agent/relay/verdict_rewriter.h"
#include "subscription/upstream_supervisor.h"

namespace precog::agent {

// Turns all the reports on each shard into the one verdict that a relay publishes, and says which
// verdicts have changed. It has no clock, socket or thread. Upstreams are known by their addresses,
// and the shards that this agent watches itself are stored under the upstream "".
class VerdictMerger {
 public:
  struct Changes {
    std::vector<Verdict> verdicts;
    std::vector<std::string> withdrawn;  // To be passed on after the verdicts.
  };

  explicit VerdictMerger(std::uint64_t agent_id) : intake_{index_, agent_id}, rewriter_{agent_id} {}
  VerdictMerger(const VerdictMerger&) = delete;  // `intake_` refers to `index_`.
  VerdictMerger& operator=(const VerdictMerger&) = delete;

  // Moves the update out of `event`. Returns the shards that were left out because their names mean
  // another server here. A removed upstream's shards are withdrawn, and not probed.
  std::vector<std::string> apply(UpstreamEvent& event);
  // Takes verdicts and withdrawals of the shards that this agent watches itself.
  void apply_own(Update update, Instant now);
  // Whether to mark all that it relays as not to be enforced.
  void set_shadow(bool shadow);

  LostShardDetector& detector() { return detector_; }

  // To be called after any of the above, and at next_due().
  Changes take_changes(Instant now);
  Instant next_due() const { return due_.empty() ? Instant::max() : due_.begin()->first; }
  bool empty() const { return index_.empty() && shards_.empty() && detector_.empty(); }

 private:
  using Id = ReportIndex::Id;

  struct Shard {
    std::optional<RelayedVerdict> published;
    ProbeTarget probe_target;
    Instant review_at = Instant::max();
  };

  void review(Id id, Instant now, Changes& changes);
  // Also sets the shard's `review_at`.
  std::optional<RelayedVerdict> decide(Id id, Shard& shard, Instant now);
  RelayedVerdict merge(const std::vector<const UpstreamReport*>& chosen, Instant now) const;

  ReportIndex index_;
  ReportIntake intake_;
  VerdictRewriter rewriter_;
  LostShardDetector detector_;
  std::unordered_map<Id, Shard> shards_;
  std::set<std::pair<Instant, Id>> due_;  // The shards that have a `review_at`.
};

}  // namespace precog::agent
