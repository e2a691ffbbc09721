#include "agent/http/shard_stats.h"

#include <algorithm>

namespace precog::agent {

std::optional<double> ShardRecord::seconds_to_fault(Instant now) const {
  if (!verdict.fault_in) return std::nullopt;
  return std::max(to_seconds(received_at + *verdict.fault_in - now), 0.0);
}

void ShardStats::read(SinkEventQueue& queue) {
  // With samples missing, a cut that was right could seem needless.
  const bool is_complete = queue.skipped() == 0;
  skipped_ += queue.skipped();
  if (!is_complete) {
    for (auto& [shard, record] : shards_) record.log.forget_samples();
  }
  queue.read([&](const SinkEvent& event) { take(event, is_complete); });
}

void ShardStats::take(const SinkEvent& event, bool is_complete) {
  if (const auto* verdict = std::get_if<Verdict>(&event.content)) {
    const auto [place, is_new] = shards_.try_emplace(event.shard);
    ShardRecord& record = place->second;
    if (is_new || record.state != display_state_of(*verdict)) record.since = event.at;
    record.verdict = *verdict;
    record.state = display_state_of(*verdict);
    record.received_at = event.at;
    record.log.observe(event.at, *verdict);
  } else if (const auto* sample = std::get_if<models::Sample>(&event.content)) {
    const auto place = shards_.find(event.shard);
    if (place == shards_.end()) return;
    ShardRecord& record = place->second;
    if (!record.time_series) record.time_series = std::make_unique<ShardTimeSeries>();
    record.time_series->observe(event.at, *sample);
    if (is_complete) record.log.observe(event.at, *sample, record.verdict.deadline);
  } else {
    shards_.erase(event.shard);
  }
}

}  // namespace precog::agent
