#include "client/breaker.h"

#include <algorithm>

namespace precog::client {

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
    pause_ = std::min<Duration>(2 * pause_, options_.longest_pause);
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
  pause_ = options_.first_pause;
  pause(now);
}

void Breaker::pause(Instant now) { next_trial_ = now + chance_.between(pause_ / 2, pause_); }

}  // namespace precog::client
