#include "models/delay_target.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace precog::models {
namespace {

constexpr double lowest_target = 0.1;
// A delay within this factor of an earlier one may be the same queue, because a call waits for one
// or two of the server's batches.
constexpr double noise_factor = 1.5;

// Lengths of time are in deadlines.
constexpr double usual_half_life = 2;
constexpr double recent_half_life = 0.3;
// The wait before a trial gives shedding the time to drain the queue, if it can. Each trial that
// fails makes some calls late, and so doubles the wait.
constexpr double shortest_wait = 1.5;
constexpr double longest_wait = 6;
// In a trial the target rises gradually, so that a growing queue is seen before many calls are
// late.
constexpr double rise_per_wait = 0.6;
// The least delay drifts up by this much in each wait, so that one lucky probe is soon forgotten.
constexpr double drift_per_wait = 0.06;
constexpr double calm_time = 2;
// Under mild overload the delay may stay below a raised target for a while by chance. Such time
// counts at this rate, so that the cut does not flap.
constexpr double doubtful_calm_rate = 1.0 / 3;

}  // namespace

void DelayTarget::observe_answer(Duration elapsed, double delay) {
  const auto follow = [&](double& average, double half_life) {
    average =
        std::lerp(std::min(delay, 1.0), average, decay(elapsed, scaled(deadline_, half_life)));
  };
  follow(usual_delay_, usual_half_life);
  follow(recent_delay_, recent_half_life);
}

bool DelayTarget::is_overload(double delay) const {
  return delay >= 1 || (delay >= overload_share_ && delay >= noise_factor * usual_delay_);
}

void DelayTarget::start(Instant now) {
  target_ = lowest_target;
  least_delay_ = 1;
  wait_ = shortest_wait;
  standing_for_ = calm_for_ = 0;
  updated_at_ = now;
}

void DelayTarget::update(Instant now, double delay) {
  const double elapsed = to_seconds(now - std::exchange(updated_at_, now)) / to_seconds(deadline_);
  least_delay_ =
      std::min(least_delay_ + drift_per_wait * elapsed / wait_, std::max(delay, recent_delay_));
  // A queue up to this long has stayed, whatever was shed.
  const double standing = std::max(lowest_target, noise_factor * least_delay_);
  const bool is_standing = delay <= standing;

  if (delay >= 1 || (delay >= overload_share_ && !is_standing)) {
    if (target_ > lowest_target) wait_ = std::min(2 * wait_, longest_wait);
    target_ = lowest_target;
    standing_for_ = 0;
  } else {
    standing_for_ = std::max(standing_for_ + (is_standing ? elapsed : -elapsed), 0.0);
    const double raised = std::min(target_ + rise_per_wait * elapsed / wait_, standing);
    if (standing_for_ > wait_) target_ = std::clamp(raised, target_, 1.0);
  }
  calm_for_ = delay < target_ ? calm_for_ + (is_standing ? 1 : doubtful_calm_rate) * elapsed : 0;
}

bool DelayTarget::is_calm() const { return calm_for_ > calm_time; }

}  // namespace precog::models
