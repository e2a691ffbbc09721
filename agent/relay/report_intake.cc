#include "agent/relay/report_intake.h"

#include <algorithm>
#include <utility>

#include "agent/relay/shard_names.h"

namespace precog::agent {

std::vector<std::string> ReportIntake::apply(const std::string& upstream, bool nearby,
                                             Update update, Instant now) {
  if (silent_upstreams_.erase(upstream) > 0 || update.snapshot) {
    std::set<std::string> listed;
    for (const Verdict& verdict : update.verdicts) listed.insert(verdict.shard);
    for (const auto& [name, id] : index_.reported_by(upstream)) {
      if (update.snapshot && !listed.contains(name)) update.unknown_shards.push_back(name);
      index_.at(id).by_upstream.at(upstream).loss.reset();
      index_.changed.insert(id);
    }
  }
  for (const auto& name : update.unknown_shards) index_.erase(upstream, name);
  std::vector<std::string> left_out;
  for (Verdict& verdict : update.verdicts) {
    std::string name = verdict.shard;
    if (!store(upstream, nearby, std::move(verdict), now)) left_out.push_back(std::move(name));
  }
  return left_out;
}

bool ReportIntake::store(const std::string& upstream, bool nearby, Verdict verdict, Instant now) {
  UpstreamReport report{.sent_as = verdict.shard,
                        .is_substitute = verdict.epoch == 0 && !verdict.source.empty()};
  const bool looped = std::ranges::contains(verdict.via, agent_id_);
  if (looped || (!nearby && !drop_local_names(verdict))) {
    index_.erase(upstream, report.sent_as);
    return looped;
  }
  if (verdict.state == State::cut) report.lapses_at = now + verdict.lease;
  if (verdict.source.empty()) verdict.source = upstream;
  report.verdict = std::move(verdict);
  index_.put(upstream, std::move(report));
  return true;
}

void ReportIntake::mark_lost(const std::string& upstream, const UpstreamReport::Loss& loss) {
  if (loss.ended) {
    silent_upstreams_.erase(upstream);  // Its next update will be a snapshot.
  } else {
    silent_upstreams_.insert(upstream);
  }
  for (const auto& [name, id] : index_.reported_by(upstream)) {
    ShardReports& reports = index_.at(id);
    auto& known = reports.by_upstream.at(upstream).loss;
    if (!known) known = loss;
    known->ended = known->ended || loss.ended;
    if (loss.ended) reports.unfollow(upstream);
    index_.changed.insert(id);
  }
}

// Even a superseded report is kept for 2 s, because the live report may be only a copy of it that
// another relay is still forwarding.
Instant ReportIntake::expire_lost(ReportIndex::Id shard, bool superseded, Instant now) {
  std::vector<std::pair<std::string, std::string>> expired;
  Instant next = Instant::max();
  for (const auto& [upstream, report] : index_.at(shard).by_upstream) {
    if (!report.loss || !report.loss->ended) continue;
    const Instant expires_at =
        report.loss->at + (superseded ? ShardReports::longest_path_delay : forget_after);
    if (now < expires_at) {
      next = std::min(next, expires_at);
    } else {
      expired.emplace_back(upstream, report.sent_as);
    }
  }
  for (const auto& [upstream, name] : expired) index_.erase(upstream, name);
  return next;
}

}  // namespace precog::agent
