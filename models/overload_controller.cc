#include "models/overload_controller.h"

#include <algorithm>
#include <format>
#include <utility>

namespace precog::models {
namespace {

// The fraction shed rises from none to all as the delay passes its target by this share of the
// deadline.
constexpr double shed_all_after = 0.7;
// The delay is measured after the fact, so following it fully would overshoot. The fraction is
// blended with its own recent average, which has this weight.
constexpr double average_weight = 0.5;
// Some calls always pass, and a cut never has a fraction of zero.
constexpr double least_fraction = 0.01;
constexpr double greatest_fraction = 0.95;
constexpr Duration delay_half_life = 25ms;
constexpr Duration fraction_half_life = 200ms;

// A reconnect storm is measured against the usual churn, because some applications connect for
// every request.
constexpr double storm_factor = 5;
constexpr double least_storm_per_second = 50;

double blend(double old, double fresh, double kept) { return kept * old + (1 - kept) * fresh; }

}  // namespace

void OverloadController::observe_waiting(Instant now, const LateProbe& probe) {
  if (probe.confirmed()) update_fraction(now, queueing(probe));
}

void OverloadController::observe_answered(Instant now, const LateProbe& probe) {
  const Duration delay = queueing(probe);
  // Only a thread that may have been serving others can have had a queue.
  const auto [kind, stall] = probe.longest();
  const bool may_be_queue =
      (kind == StallKind::unknown || kind == StallKind::running) && stall < 2 * deadline_;
  last_delay_ = may_be_queue ? probe.age() : delay;
  smooth(now, delay);
  update_fraction(now, probe.confirmed() ? delay : Duration{});
}

void OverloadController::observe_on_time(Instant now) {
  last_delay_ = {};
  smooth(now, {});
  update_fraction(now, {});
}

void OverloadController::observe_connections(Instant now, const Info& info, const Info& earlier) {
  const Duration elapsed = std::max<Duration>(now - std::exchange(churn_at_, now), 1ms);
  const double opened = info.rise(InfoField::connections_received, earlier);
  const double closed = std::max(opened - info.rise(InfoField::clients, earlier), 0.0);
  const double churn = closed / to_seconds(elapsed);
  recent_churn_ = blend(recent_churn_, churn, decay(elapsed, 500ms));
  if (!assessment_) usual_churn_ = blend(usual_churn_, churn, decay(elapsed, 30s));
}

void OverloadController::release() {
  assessment_.reset();
  storm_ = false;
}

// The probe's queueing delay, which excludes a single long stall. If /proc cannot show that the
// server kept working, only two late probes in a row count as a queue.
Duration OverloadController::queueing(const LateProbe& probe) const {
  const Duration repeated = std::min(probe.age(), assessment_ ? deadline_ : last_delay_);
  return std::max(probe.queueing(), repeated);
}

void OverloadController::smooth(Instant now, Duration delay) {
  const Duration elapsed = now - std::exchange(smoothed_at_, now);
  target_.observe_answer(elapsed, share_of_deadline(delay));
  const double kept = decay(elapsed, delay_half_life);
  smoothed_delay_ = from_seconds(blend(to_seconds(smoothed_delay_), to_seconds(delay), kept));
}

void OverloadController::update_fraction(Instant now, Duration delay) {
  if (!assessment_) {
    if (!target_.is_overload(share_of_deadline(delay))) return;
    target_.start(now);
  }
  delay = std::max(delay, smoothed_delay_);
  const double share = share_of_deadline(delay);
  target_.update(now, share);
  if (target_.is_calm()) {
    release();
    return;
  }

  const double wanted = (share - target_.target()) / shed_all_after;
  if (!assessment_) average_fraction_ = std::min(wanted, 1.0) / 2;
  const double fraction = std::clamp(blend(average_fraction_, wanted, average_weight),
                                     least_fraction, greatest_fraction);
  const double kept = decay(now - std::exchange(fraction_updated_at_, now), fraction_half_life);
  if (assessment_) average_fraction_ = blend(average_fraction_, fraction, kept);

  storm_ |= recent_churn_ > std::max(least_storm_per_second, storm_factor * usual_churn_);
  assessment_ = cut(all_calls, storm_ ? "reconnect_storm" : "overload",
                    std::format("calls queue for {} against a deadline of {}", describe(delay),
                                describe(deadline_)));
  assessment_->fraction = fraction;
  assessment_->risk = std::min(share, 1.0);
  if (storm_) {
    assessment_->scopes |= {Scope::connects};
    assessment_->evidence +=
        std::format(", and clients reconnect {:.0f} times a second", recent_churn_);
  }
}

}  // namespace precog::models
