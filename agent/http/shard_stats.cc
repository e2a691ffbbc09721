#include "agent/http/shard_stats.h"

#include <algorithm>

namespace precog::agent {

std::optional<double> ShardRecord::seconds_to_fault(Instant now) const {
  if (!verdict.fault_in) return std::nullopt;
  return std::max(to_seconds(heard_at + *verdict.fault_in - now), 0.0);
}

void ShardStats::read(SinkEventQueue& queue) {
  // With samples missing, a cut that was right could seem needless.
  const bool is_whole = queue.skipped() == 0;
  skipped_ += queue.skipped();
  if (!is_whole) {
    for (auto& [shard, record] : shards_) record.log.lose_sight();
  }
  queue.read([&](const SinkEvent& news) { take(news, is_whole); });
}

void ShardStats::take(const SinkEvent& news, bool is_whole) {
  if (const auto* verdict = std::get_if<Verdict>(&news.content)) {
    const auto [place, is_new] = shards_.try_emplace(news.shard);
    ShardRecord& record = place->second;
    if (is_new || record.standing != display_state_of(*verdict)) record.since = news.at;
    record.verdict = *verdict;
    record.standing = display_state_of(*verdict);
    record.heard_at = news.at;
    record.log.judge(news.at, *verdict);
  } else if (const auto* sample = std::get_if<models::Sample>(&news.content)) {
    const auto place = shards_.find(news.shard);
    if (place == shards_.end()) return;
    ShardRecord& record = place->second;
    if (!record.vitals) record.vitals = std::make_unique<ShardTimeSeries>();
    record.vitals->observe(news.at, *sample);
    if (is_whole) record.log.observe(news.at, *sample, record.verdict.deadline);
  } else {
    shards_.erase(news.shard);
  }
}

}  // namespace precog::agent
