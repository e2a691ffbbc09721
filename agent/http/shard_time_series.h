#pragma once

#include <array>
#include <limits>

#include "common/time.h"
#include "models/resource_usage.h"
#include "models/server_readings.h"

namespace precog::agent {

// The last ten minutes of one shard's latency, connections and memory, in a fixed 12 KB.
class ShardTimeSeries {
 public:
  enum class Series : std::uint8_t { round_trip, longest_wait, connections, memory, host_memory };
  static constexpr std::size_t series_count = 5;
  static constexpr std::int64_t seconds_kept = 600;

  static constexpr std::array bucket_bounds{0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                            0.05,    0.1,   0.25,   0.5,   1.0,  5.0};
  struct Histogram {
    std::array<std::uint64_t, bucket_bounds.size() + 1> counts{};  // The last has no bound.
    double sum = 0;
  };

  ShardTimeSeries();
  void observe(Instant now, const models::Sample& sample);

  // The mean round trip, or the greatest value, of one second. NaN when nothing is known of it.
  double at(Series series, Instant now, std::int64_t seconds_ago) const;
  // Of connections or memory, while it is being read. A limit of zero means none or unknown.
  std::optional<models::ResourceUsage> usage(Series series, Instant now) const;
  bool evicts() const { return readings_.info.is(models::InfoField::eviction); }
  const Histogram& probes() const { return probes_; }

 private:
  using Second = std::array<float, series_count>;

  void advance(Instant now);
  void take(const models::Tick& tick);
  void record_max(Series series, double value);
  void count_probes(double seconds, int probes);
  float& current(Series series);

  std::array<Second, seconds_kept> ring_;
  std::int64_t second_ = 0;
  models::Tick this_second_;  // The sum of its ticks.
  double round_trip_ = 0;     // The latest round trip, which a late probe's age does not include.
  Histogram probes_;
  models::ServerReadings readings_;
  Instant read_at_;
};

}  // namespace precog::agent
