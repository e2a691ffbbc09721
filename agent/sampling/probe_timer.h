#pragma once

#include <algorithm>
#include <optional>

#include "common/clock.h"
#include "models/sample.h"

namespace precog::agent {

// Tells a probe's age, less any time for which the agent itself was held up: that is no evidence.
class ProbeTimer {
 public:
  ProbeTimer() = default;
  // `origin` is when the probe would be answered at the fastest.
  explicit ProbeTimer(Instant origin) : origin_{origin} {}

  Instant next_check() const { return origin_ + next_age_; }

  // Its age, if it has reached the next at which a silence is reported.
  std::optional<Duration> check(Instant now) {
    const Duration overdue = now - next_check();
    if (overdue < 0us) return std::nullopt;
    if (overdue > slack) origin_ += overdue - slack;
    next_age_ = models::silence_age_after(now - origin_);
    return now - origin_;
  }

  // Of an answer that is read now. Had the agent been awake, it would have made its next check.
  Duration delay(Instant now) const { return std::min(now - origin_, next_age_ + slack); }

 private:
  // A check that comes later than this was held up by the agent's own pause.
  static constexpr Duration slack = 2ms;

  Instant origin_;
  Duration next_age_ = models::late_after;
};

}  // namespace precog::agent
