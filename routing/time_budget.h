#pragma once

#include <algorithm>
#include <optional>

#include "common/time.h"

namespace precog::routing {

// The time that a call may take: from when its caller began to wait until it must give up.
struct TimeBudget {
  Instant began;
  Instant ends;

  Duration length() const { return ends - began; }
  Instant at(double share) const { return began + scaled(length(), share); }

  // The part that one server gets when a fallback must still have time after it: 60% of what is
  // left, or a whole `attempt_timeout` if that is longer.
  TimeBudget before_fallback(Instant now, std::optional<Duration> attempt_timeout) const {
    const Duration share = scaled(ends - now, 0.6);
    return {began, std::min(ends, now + std::max(share, attempt_timeout.value_or(share)))};
  }
};

}  // namespace precog::routing
