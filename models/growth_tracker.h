#pragma once

#include <array>
#include <optional>

#include "common/time.h"
#include "models/resource_usage.h"
#include "models/trend_filter.h"

namespace precog::models {

struct Forecast {
  Duration time_left{};
  Duration spread{};
};

// Tracks the growth of one resource at one time scale. It keeps four spans of history, each divided
// into blocks, and fits a trend to the peak level of each block.
class GrowthTracker {
 public:
  explicit GrowthTracker(Duration span) : span_{span} {}

  void observe(Instant now, ResourceUsage usage);

  // When the level will reach the limit, if its slope is significantly above the noise.
  std::optional<Forecast> extrapolate(ResourceUsage usage) const;

  // Like extrapolate(), but only for growth that has lasted through the last three spans and
  // continues. It gives nothing for a step, a short surge or a ramp that has levelled off.
  std::optional<Forecast> forecast(Instant now, ResourceUsage usage) const;

  Duration span() const { return span_; }

 private:
  static constexpr int blocks_per_span = 10;

  Duration block() const { return span_ / blocks_per_span; }
  void close_block(double resolution);
  void note_high(Instant now, ResourceUsage usage);
  double level_of_span(int spans_ago) const;

  Duration span_;
  TrendFilter trend_;
  std::array<double, std::size_t{4} * blocks_per_span> peaks_{};  // Of each block, oldest first.
  std::optional<Instant> block_began_;
  double block_peak_ = 0;

  double high_ = 0;
  Instant high_at_{};
  std::array<Duration, 4> gaps_{};  // The intervals between the last few new highs.
};

}  // namespace precog::models
