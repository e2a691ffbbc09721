#pragma once

#include <algorithm>
#include <optional>

#include "common/time.h"
#include "models/sample.h"

namespace precog::agent {

// Measures a probe's age, less any time for which the agent itself was paused, which says nothing
// about the server.
class ProbeTimer {
 public:
  ProbeTimer() = default;
  // `origin` is when the probe would be answered at the fastest.
  explicit ProbeTimer(Instant origin) : origin_{origin} {}

  Instant next_check() const { return origin_ + next_age_; }

  // The probe's age, if it has reached the next age at which ProbePending is reported.
  std::optional<Duration> check(Instant now) {
    const Duration overdue = now - next_check();
    if (overdue < 0us) return std::nullopt;
    if (overdue > slack) origin_ += overdue - slack;
    next_age_ = models::next_pending_age(now - origin_);
    return now - origin_;
  }

  // The delay of a reply that is read now. It is capped at the next check, which the agent would
  // have made had it been running.
  Duration delay(Instant now) const { return std::min(now - origin_, next_age_ + slack); }

 private:
  // A check that comes later than this was held up by the agent's own pause.
  static constexpr Duration slack = 2ms;

  Instant origin_;
  Duration next_age_ = models::late_after;
};

}  // namespace precog::agent
