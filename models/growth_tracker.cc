#include "models/growth_tracker.h"

#include <algorithm>
#include <span>
#include <utility>

namespace precog::models {
namespace {

// Changes below this share of the limit are taken for noise.
constexpr double resolution_share = 0.001;
constexpr double significant_deviations = 2;
// The least share of the total rise that each span must contribute. The oldest span needs little,
// so that accelerating growth counts.
constexpr double oldest_share = 0.02;
constexpr double recent_share = 0.15;
// Growth has ended once there has been no new high for this long, and for twice the longest recent
// interval between highs.
constexpr Duration least_step_pause = 4s;
constexpr Duration farthest = std::chrono::days{30};

template <typename T, std::size_t size>
void push(std::array<T, size>& history, T latest) {
  std::shift_left(history.begin(), history.end(), 1);
  history.back() = latest;
}

}  // namespace

void GrowthTracker::observe(Instant now, ResourceUsage usage) {
  // After a long gap in the readings, discard the history.
  if (!block_began_ || now - *block_began_ > 4 * span_) {
    *this = GrowthTracker{span_};
    peaks_.fill(usage.level);
    block_began_ = high_at_ = now;
    block_peak_ = high_ = usage.level;
  }
  block_peak_ = std::max(block_peak_, usage.level);
  note_high(now, usage);
  if (now - *block_began_ < block()) return;
  for (; now - *block_began_ >= block(); *block_began_ += block()) {
    close_block(resolution_share * usage.limit);
  }
  block_peak_ = usage.level;
}

void GrowthTracker::close_block(double resolution) {
  push(peaks_, block_peak_);
  trend_.observe(block_peak_, resolution);
  high_ =
      std::min(high_, std::ranges::max(std::span{peaks_}.last<2 * std::size_t{blocks_per_span}>()));
}

void GrowthTracker::note_high(Instant now, ResourceUsage usage) {
  // Noise on a plateau also sets new highs, so count only those that keep up half the usual rate.
  const double usual_rate = std::max(high_ - peaks_.front(), 0.0) / to_seconds(4 * span_);
  if (usage.level <= high_ + usual_rate * to_seconds(std::max(now - high_at_, block())) / 2) return;
  high_ = usage.level;
  // The readings of one burst count as one high.
  if (now - high_at_ >= 1s) push(gaps_, now - std::exchange(high_at_, now));
}

std::optional<Forecast> GrowthTracker::extrapolate(ResourceUsage usage) const {
  if (trend_.slope() <= significant_deviations * trend_.slope_deviation()) return std::nullopt;
  const double rate = trend_.slope() / to_seconds(block());
  const double left = std::max(usage.limit - usage.level, 0.0) / rate;
  const Duration time_left = from_seconds(std::min(left, to_seconds(farthest)));
  return Forecast{.time_left = time_left,
                  .spread = scaled(time_left, trend_.slope_deviation() / trend_.slope())};
}

std::optional<Forecast> GrowthTracker::forecast(Instant now, ResourceUsage usage) const {
  const auto line = extrapolate(usage);
  if (!line) return std::nullopt;
  if (now - high_at_ > std::max(least_step_pause, 2 * *std::ranges::max_element(gaps_))) {
    return std::nullopt;
  }
  const std::array levels{level_of_span(3), level_of_span(2), level_of_span(1), level_of_span(0)};
  const double slower_rise = std::min(levels[2] - levels[1], levels[3] - levels[2]);
  const double rise = levels[3] - levels[0];
  if (rise <= 0 || slower_rise < recent_share * rise ||
      levels[1] - levels[0] < oldest_share * rise) {
    return std::nullopt;
  }
  return line;
}

// The median of the span's blocks, so that one spike cannot hide growth.
double GrowthTracker::level_of_span(int spans_ago) const {
  std::array<double, blocks_per_span> blocks{};
  std::ranges::copy(std::span{peaks_}.last(blocks.size() * (spans_ago + 1)).first(blocks.size()),
                    blocks.begin());
  std::ranges::nth_element(blocks, blocks.begin() + blocks_per_span / 2);
  return blocks[blocks_per_span / 2];
}

}  // namespace precog::models
