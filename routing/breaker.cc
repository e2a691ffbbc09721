#include "routing/breaker.h"

#include "common/backoff.h"

namespace precog::routing {

bool Breaker::take_trial(Instant now) {
  if (now < next_trial_) return false;
  pause(now);
  return true;
}

void Breaker::record(bool failed, bool trial, Instant now) {
  if (!options_.enabled) return;
  if (tripped_) {
    if (!trial) return;  // It was sent before the trip.
    tripped_ = failed;
    ++trips_;
    pause(now);
    return;
  }
  if (now >= window_ends_) calls_ = failures_ = 0;
  if (!counting()) {
    if (!failed) return;
    window_ends_ = now + options_.window;
  }
  ++calls_;
  if (!failed) return;
  ++failures_;
  const double rate = static_cast<double>(failures_) / static_cast<double>(calls_);
  if (failures_ < options_.min_failures || rate < options_.failure_rate) return;
  tripped_ = true;
  calls_ = failures_ = 0;
  trips_ = 1;
  pause(now);
}

void Breaker::pause(Instant now) {
  const Duration longest = backoff_ceiling(options_.first_pause, options_.longest_pause, trips_);
  next_trial_ = now + random_.between(longest / 2, longest);
}

}  // namespace precog::routing
