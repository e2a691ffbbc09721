#pragma once

#include <map>
#include <memory>

#include "agent/alerts/delivery_stats.h"
#include "agent/http/cut_log.h"
#include "agent/http/shard_time_series.h"
#include "agent/sinks/sink_event.h"
#include "proto/display_state.h"

namespace precog::agent {

struct ShardRecord {
  Verdict verdict;
  DisplayState state = DisplayState::blind;
  Instant received_at;
  Instant since;  // When it entered this state.
  CutLog log;
  std::unique_ptr<ShardTimeSeries> time_series;  // Only for a shard that this agent samples.

  std::optional<double> seconds_to_fault(Instant now) const;
};

// All that the page and the metrics know of the shards.
class ShardStats {
 public:
  void read(SinkEventQueue& queue);

  const std::map<std::string, ShardRecord>& shards() const { return shards_; }
  std::size_t skipped() const { return skipped_; }

 private:
  void take(const SinkEvent& event, bool is_complete);

  std::map<std::string, ShardRecord> shards_;
  std::size_t skipped_ = 0;
};

// What the page and the metrics say of the agent itself.
struct AgentStatus {
  Instant now;
  Duration wall_offset{};
  std::string host;
  std::string version;
  Instant counting_since;
  Duration loop_silence{};
  const DeliveryStats& deliveries;

  bool is_live() const { return loop_silence < 5s; }
};

}  // namespace precog::agent
