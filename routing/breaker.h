#pragma once

#include <precog/gate_types.h>

#include "common/random.h"
#include "common/time.h"

namespace precog::routing {

// A circuit breaker. Its window opens at a failure, so that a healthy shard's answers need no
// counting and a long healthy past does not delay the trip.
class Breaker {
 public:
  Breaker(const BreakerOptions& options, std::uint32_t seed) : options_{options}, random_{seed} {}

  bool tripped() const { return tripped_; }
  bool counting() const { return failures_ > 0; }

  // While tripped: whether this call is the next trial. An unreported trial delays no later one.
  bool take_trial(Instant now);
  void record(bool failed, bool trial, Instant now);

 private:
  void pause(Instant now);

  BreakerOptions options_;
  Random random_;
  bool tripped_ = false;
  Instant window_ends_;
  std::int64_t calls_ = 0;
  std::int64_t failures_ = 0;
  int trips_ = 0;  // The trip itself, and each trial since.
  Instant next_trial_;
};

}  // namespace precog::routing
