#pragma once

#include <set>

#include "agent/relay/report_index.h"
#include "proto/update.h"

namespace precog::agent {

// Keeps a ReportIndex in step with the upstreams' streams: it stores their updates, rejects
// verdicts that have looped or have only local names, and marks and expires lost reports.
class ReportIntake {
 public:
  // A lost agent's shards are withdrawn after this long, whether they answer or not.
  static constexpr Duration forget_after = 10min;

  // `index` must outlive it. `agent_id` is this relay's own.
  ReportIntake(ReportIndex& index, std::uint64_t agent_id) : index_{index}, agent_id_{agent_id} {}

  // `nearby` is whether the upstream is on this host. Any update ends a silence. Returns the shards
  // that were left out because their names mean another server here.
  std::vector<std::string> apply(const std::string& upstream, bool nearby, Update update,
                                 Instant now);
  void mark_lost(const std::string& upstream, const UpstreamReport::Loss& loss);
  // Drops a shard's reports whose streams ended long enough ago, and returns when the next is due.
  // `superseded` is whether the shard has a live report too.
  Instant expire_lost(ReportIndex::Id shard, bool superseded, Instant now);

 private:
  // False if the shard has no name that means the same server here.
  bool store(const std::string& upstream, bool nearby, Verdict verdict, Instant now);

  ReportIndex& index_;
  std::uint64_t agent_id_;
  std::set<std::string> silent_upstreams_;
};

}  // namespace precog::agent
