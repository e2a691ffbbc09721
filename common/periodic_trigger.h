#pragma once

#include "common/time.h"

namespace precog {

// Says when a periodic job is due, for a loop that asks on every tick. Missed periods are skipped.
class PeriodicTrigger {
 public:
  explicit PeriodicTrigger(Duration period, Instant first = {}) : period_{period}, next_{first} {}

  bool due(Instant now) {
    if (now < next_) return false;
    next_ = now - next_ < period_ ? next_ + period_ : now + period_;
    return true;
  }
  void make_due() { next_ = {}; }
  void postpone(Instant until) { next_ = until; }

 private:
  Duration period_;
  Instant next_;
};

}  // namespace precog
