#pragma once

#include <array>
#include <optional>

#include "common/time.h"
#include "models/trend.h"

namespace precog::models {

struct Usage {
  double level = 0;
  double limit = 0;
};

struct Forecast {
  Duration time_left{};
  Duration spread{};
};

// One resource seen at one time scale: the last three spans of its level.
class Horizon {
 public:
  explicit Horizon(Duration span) : span_{span} {}

  void observe(Instant now, Usage usage);

  // When the level will reach the limit, if it is rising beyond doubt.
  std::optional<Forecast> extrapolate(Usage usage) const;

  // The same, but only for a climb that has lasted through all three spans and is still going. A
  // step, a surge and a ramp that has levelled off all give nothing.
  std::optional<Forecast> forecast(Instant now, Usage usage) const;

  Duration span() const { return span_; }

 private:
  static constexpr int blocks_per_span = 10;

  Duration block() const { return span_ / blocks_per_span; }
  void close_block(double resolution);
  void note_high(Instant now, Usage usage);
  double level_of_span(int spans_ago) const;

  Duration span_;
  Trend trend_;
  std::array<double, std::size_t{4} * blocks_per_span> peaks_{};  // Of each block, oldest first.
  std::optional<Instant> block_began_;
  double block_peak_ = 0;

  double high_ = 0;
  Instant high_at_{};
  std::array<Duration, 4> gaps_{};  // Between the last few new highs.
};

}  // namespace precog::models
