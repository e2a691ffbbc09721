#pragma once

#include <algorithm>
#include <utility>

#include "common/time.h"
#include "proto/update.h"

namespace precog {

// Keeps a subscriber's own pauses from passing for an agent's silence, or lengthening its leases.
class PauseDetector {
 public:
  // Being this late means that the process was held up. It then listens for as long again before it
  // trusts its clock.
  static constexpr std::chrono::milliseconds own_pause{20};

  explicit PauseDetector(Instant now) : awake_at_{now} {}

  // The subscriber meant to wake by `due`.
  void wake(Instant due, Instant now) {
    const auto before = std::exchange(awake_at_, now);
    if (now < std::max(due, before) + own_pause) return;
    if (before >= caught_up_at_) paused_at_ = before;
    caught_up_at_ = now + own_pause;
  }

  // No stream is to be called silent before this.
  Instant caught_up_at() const { return caught_up_at_; }

  // Takes off any time that the update may have spent waiting for this process.
  void shorten_leases(Update& update, Instant now) const {
    if (now >= caught_up_at_) return;
    const auto waited = std::chrono::ceil<std::chrono::milliseconds>(now - paused_at_);
    for (Verdict& verdict : update.verdicts) verdict.lease -= std::min(verdict.lease, waited);
  }

 private:
  Instant awake_at_;
  Instant paused_at_;  // These two are of the latest pause.
  Instant caught_up_at_;
};

}  // namespace precog
