#include "client/pacer.h"

#include <algorithm>

namespace precog::client {
namespace {

// Shares of a call's allowance. The patience in a standing queue and the target leave a quarter
// spare between them.
constexpr double short_wait = 1.0 / 6;
constexpr double standing_patience = 1.0 / 3;
constexpr double full_patience = 0.98;
constexpr double target_latency = 0.4;

// A few calls in flight keep a server busy, and a stall must not strangle the pool.
constexpr double least_limit = 4;

}  // namespace

// A burst or a stall leaves a queue that drains. Only one that outlasts a whole deadline stands.
bool Pacer::queue_stands(const Allowance& allowance, Instant now) const {
  return behind_since_ && now - *behind_since_ > allowance.length();
}

Instant Pacer::patience(const Allowance& allowance, Instant now) const {
  return allowance.at(queue_stands(allowance, now) ? standing_patience : full_patience);
}

// This catches calls that waited in their caller's own queue, for a worker.
bool Pacer::worth_sending(const Allowance& allowance, int in_flight, Instant now) const {
  if (now >= allowance.at(full_patience)) return false;
  return in_flight == 0 || now <= patience(allowance, now) ||
         allowance.ends - now >= 2 * usual_latency_;
}

void Pacer::note_wait(const Allowance& allowance, Instant now) {
  if (now < allowance.at(short_wait)) {
    behind_since_.reset();
  } else if (!behind_since_) {
    behind_since_ = now;
  }
}

void Pacer::note_latency(const Allowance& allowance, int in_flight, Duration latency) {
  usual_latency_ += (latency - usual_latency_) / 16;
  // Distance is not queueing, and fewer calls would not shorten it.
  least_latency_ = std::min(least_latency_, latency);
  const Duration queueing = latency - least_latency_;
  const Duration target = scaled(std::max(allowance.length() - least_latency_, {}), target_latency);
  if (queueing > target) {
    // Queueing grows in proportion to the calls in flight.
    const double fitting =
        in_flight * static_cast<double>(target.count()) / static_cast<double>(queueing.count());
    limit_ = std::min(limit_, std::max(least_limit, fitting));
  } else {
    limit_ = std::min(most_, limit_ + (queueing < target / 2 ? 1 : 1 / limit_));
  }
}

}  // namespace precog::client
