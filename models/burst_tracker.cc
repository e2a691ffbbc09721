#include "models/burst_tracker.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "models/sample.h"

namespace precog::models {
namespace {

constexpr std::size_t fewest_bursts = 3;
constexpr std::size_t most_bursts = 12;
constexpr Duration burst_history = 20s;
// A smaller rise between readings, as a share of the limit, is noise or a steady climb.
constexpr double least_rise = 0.005;
constexpr Duration least_pause = tick_interval * 3 / 2;
// The bursts' share of the rise must exceed their share of the time by this much.
constexpr double least_concentration = 0.4;
constexpr double least_variation = 0.02;

// Estimates the distribution of a sum of future values, assuming that they are independent and
// normal, with the mean and variance of those observed.
class NormalSum {
 public:
  void observe(double value) {
    ++count_;
    total_ += value;
    squares_ += value * value;
  }

  double chance_under(double bound, int terms) const {
    const double mean = total_ / count_;
    const double variance =
        std::max({squares_ / count_ - mean * mean, std::pow(least_variation * mean, 2), 1e-18});
    return std::erfc((terms * mean - bound) / std::sqrt(2 * terms * variance)) / 2;
  }

 private:
  double count_ = 0;
  double total_ = 0;
  double squares_ = 0;
};

}  // namespace

void BurstTracker::observe(Instant now, ResourceUsage usage) {
  std::erase_if(bursts_, [&](const Burst& burst) { return now - burst.ended > burst_history; });
  if (level_ && usage.level > *level_ + least_rise * usage.limit) {
    if (bursts_.empty() || now - bursts_.back().ended > least_pause) {
      if (bursts_.size() == most_bursts) bursts_.erase(bursts_.begin());
      bursts_.push_back({.began = now, .from = *level_});
    }
    bursts_.back().ended = now;
    bursts_.back().rise = usage.level - bursts_.back().from;
  }
  level_ = usage.level;
}

bool BurstTracker::rising_in_bursts(Instant now) const {
  if (bursts_.size() < fewest_bursts) return false;
  const Burst& latest = bursts_.back();
  double rise = latest.rise;
  Duration busy{};
  for (const Burst& burst : std::span{bursts_}.first(bursts_.size() - 1)) {
    rise += burst.rise;
    busy += burst.ended - burst.began + tick_interval;
  }
  // The pattern has ended if the latest burst or pause is as long as all the earlier ones together.
  const Duration latest_length = latest.ended - latest.began;
  if (latest_length > busy || now - latest.ended > latest.began - bursts_.front().began) {
    return false;
  }
  const double share_of_rise = rise / std::max(level_.value_or(0) - bursts_.front().from, rise);
  const double share_of_time =
      to_seconds(busy + latest_length + tick_interval) / to_seconds(now - bursts_.front().began);
  return share_of_rise - share_of_time >= least_concentration;
}

double BurstTracker::largest() const { return std::ranges::max(bursts_, {}, &Burst::rise).rise; }

double BurstTracker::chance_of_limit(Instant now, ResourceUsage usage, Duration within) const {
  // Sizes and intervals run from the start of one burst to the start of the next, so that they
  // include any change of level between bursts.
  NormalSum sizes;
  NormalSum intervals;
  for (std::size_t i = 1; i < bursts_.size(); ++i) {
    sizes.observe(bursts_[i].from - bursts_[i - 1].from);
    intervals.observe(to_seconds(bursts_[i].began - bursts_[i - 1].began));
  }
  sizes.observe(usage.level - bursts_.back().from);

  const double seconds = to_seconds(now - bursts_.back().began + within);
  double chance = 0;
  // The probability that the bursts so far leave the level below the limit.
  double still_below = 1;
  for (int more = 1; more <= std::ssize(bursts_); ++more) {
    const double below_after =
        std::min(still_below, sizes.chance_under(usage.limit - usage.level, more));
    chance += (still_below - below_after) * intervals.chance_under(seconds, more);
    still_below = below_after;
  }
  return chance;
}

}  // namespace precog::models
