#include "routing/shed_limiter.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace precog::routing {
namespace {

// The weight reaches zero within the two seconds that a wrong cut may last. It falls slowly at
// first, so that a queue shows itself before any call is late.
constexpr Duration weight_falls_for = 1750ms;
constexpr Duration longest_pause_in_shedding = 1s;

// Shares of a call's time. Shedding is needed if calls are nearly late, or slow and getting slower.
constexpr double nearly_late = 0.9;
constexpr double slow = 0.5;
// A share of the time that calls had to spare: the less there is, the sooner a rise must count.
constexpr double notable_rise = 0.15;

// One stray failure among many calls must not count, but one among few must.
constexpr double least_sample_weight = 1.0 / 8;
constexpr Duration sample_half_life = 200ms;

}  // namespace

void ShedLimiter::follow(bool is_cut, Instant now) {
  if (std::exchange(is_cut_, is_cut)) {
    resumes_until_ = now + longest_pause_in_shedding;
  } else if (is_cut && now >= resumes_until_) {
    needed_at_ = now;
    time_used_.reset();
  }
}

void ShedLimiter::record(double time_used, Instant now) {
  const Duration gap = now - std::exchange(recorded_at_, now);
  if (!time_used_) time_used_ = least_time_used_ = time_used;
  double& smoothed = *time_used_;
  smoothed +=
      (time_used - smoothed) * std::max(least_sample_weight, 1 - decay(gap, sample_half_life));
  least_time_used_ = std::min(least_time_used_, smoothed);
  if (smoothed < std::clamp(std::lerp(least_time_used_, 1.0, notable_rise), slow, nearly_late))
    return;
  needed_at_ = now;
  least_time_used_ = smoothed;
}

double ShedLimiter::weight(Instant now) const {
  const double elapsed = to_seconds(now - needed_at_) / to_seconds(weight_falls_for);
  return 1 - std::pow(std::clamp(elapsed, 0.0, 1.0), 3);
}

}  // namespace precog::routing
