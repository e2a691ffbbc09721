#include "models/overload.h"

#include <algorithm>
#include <format>
#include <utility>

namespace precog::models {
namespace {

// The fraction shed rises from none to all between these shares of the deadline.
constexpr double none_at = 0.1;
constexpr double all_at = 0.8;
// The delay is known only after it has been suffered, so following it fully would overshoot. This
// share of the fraction is its own recent average.
constexpr double carried = 0.5;
// Some calls always pass, and a cut never has a fraction of zero.
constexpr double least_fraction = 0.01;
constexpr double greatest_fraction = 0.95;
constexpr Duration delay_half_life = 25ms;
constexpr Duration fraction_half_life = 200ms;

// Shedding ends once the queue has been gone for this long.
constexpr int calm_deadlines = 2;

// A storm is this many times the usual churn, since some applications connect for every request.
constexpr double storm_factor = 5;
constexpr double least_storm_per_second = 50;

double blend(double old, double fresh, double kept) { return kept * old + (1 - kept) * fresh; }

}  // namespace

void Overload::observe_waiting(Instant now, const LateProbe& probe) {
  if (probe.confirmed()) steer(now, queueing(probe));
}

void Overload::observe_answered(Instant now, const LateProbe& probe) {
  const Duration delay = queueing(probe);
  // Only a thread that may have been serving others can have had a queue.
  const auto [kind, stall] = probe.longest();
  const bool may_be_queue =
      (kind == StallKind::unknown || kind == StallKind::running) && stall < 2 * deadline_;
  last_delay_ = may_be_queue ? probe.age() : delay;
  smooth(now, delay);
  steer(now, probe.confirmed() ? delay : Duration{});
}

void Overload::observe_on_time(Instant now) {
  last_delay_ = {};
  smooth(now, {});
  steer(now, {});
}

void Overload::observe_connections(Instant now, const Info& info, const Info& earlier) {
  const Duration elapsed = std::max<Duration>(now - std::exchange(churn_at_, now), 1ms);
  const double opened = info.rise(Field::connections_received, earlier);
  const double closed = std::max(opened - info.rise(Field::clients, earlier), 0.0);
  const double churn = closed / to_seconds(elapsed);
  recent_churn_ = blend(recent_churn_, churn, decay(elapsed, 500ms));
  if (!finding_) usual_churn_ = blend(usual_churn_, churn, decay(elapsed, 30s));
}

void Overload::release() {
  finding_.reset();
  storm_ = false;
}

// One long stall is no queue. Where /proc cannot show that the server kept working, it takes two
// late probes in a row.
Duration Overload::queueing(const LateProbe& probe) const {
  const Duration repeated = std::min(probe.age(), finding_ ? deadline_ : last_delay_);
  return std::max(probe.queueing(), repeated);
}

void Overload::smooth(Instant now, Duration delay) {
  const double kept = decay(now - std::exchange(smoothed_at_, now), delay_half_life);
  smoothed_delay_ = from_seconds(blend(to_seconds(smoothed_delay_), to_seconds(delay), kept));
}

void Overload::steer(Instant now, Duration delay) {
  if (!finding_ && delay < starts_at_) return;
  delay = std::max(delay, smoothed_delay_);
  const double share = to_seconds(delay) / to_seconds(deadline_);
  const double wanted = (share - none_at) / (all_at - none_at);
  if (!finding_) usual_fraction_ = std::min(wanted, 1.0) / 2;
  const double fraction =
      std::clamp(blend(usual_fraction_, wanted, carried), least_fraction, greatest_fraction);
  const double kept = decay(now - std::exchange(steered_at_, now), fraction_half_life);
  if (finding_) usual_fraction_ = blend(usual_fraction_, fraction, kept);
  if (wanted > 0 || !finding_) queued_at_ = now;
  if (now - queued_at_ > calm_deadlines * deadline_) {
    release();
    return;
  }

  storm_ |= recent_churn_ > std::max(least_storm_per_second, storm_factor * usual_churn_);
  finding_ = cut(all_calls, storm_ ? "reconnect_storm" : "overload",
                 std::format("calls queue for {} against a deadline of {}", describe(delay),
                             describe(deadline_)));
  finding_->fraction = fraction;
  finding_->risk = std::min(share, 1.0);
  if (storm_) {
    finding_->scopes |= {Scope::connects};
    finding_->evidence +=
        std::format(", and clients reconnect {:.0f} times a second", recent_churn_);
  }
}

}  // namespace precog::models
