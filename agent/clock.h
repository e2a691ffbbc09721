#pragma once

#include <functional>

#include "models/sample.h"

namespace precog::agent {

using namespace std::chrono_literals;
using models::Duration;
using models::Instant;

inline Instant clock_now() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now());
}

// Unix time less that of clock_now().
inline Duration wall_offset() {
  const auto wall = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  return wall.time_since_epoch() - clock_now().time_since_epoch();
}

// Takes a sample at the moment that it is made.
using SampleSink = std::function<void(const models::Sample&)>;

// Paces a job that is looked at on every tick of the loop. Missed turns are not made up for.
class Every {
 public:
  explicit Every(Duration period, Instant first = {}) : period_{period}, next_{first} {}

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

}  // namespace precog::agent
