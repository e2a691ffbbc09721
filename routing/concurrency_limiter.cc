#include "routing/concurrency_limiter.h"

#include <algorithm>

namespace precog::routing {
namespace {

// Shares of a call's allowance. Once the queue stands there is always another call to send, so a
// shorter queue at the server loses no throughput.
constexpr double short_wait = 1.0 / 6;
constexpr double least_patience = 0.05;
constexpr double standing_patience = 1.0 / 3;
constexpr double full_patience = 0.98;
constexpr double target_latency = 0.4;
constexpr double standing_latency = 0.2;

// Refusals keep the waits short, so a queue stands until there have been none for this long.
constexpr int calm_allowances = 3;

// A few calls in flight keep a server busy, and a stall must not strangle the pool.
constexpr double least_limit = 4;

}  // namespace

// A burst or a stall leaves a queue that drains. Only one that outlasts a whole deadline stands,
// though a call with a way out loses little by assuming so sooner.
bool ConcurrencyLimiter::queue_stands(const TimeBudget& budget, bool has_way_out,
                                      Instant now) const {
  return behind_since_ && now - *behind_since_ > budget.length() / (has_way_out ? 3 : 1);
}

Instant ConcurrencyLimiter::patience(const TimeBudget& budget, bool has_way_out,
                                     Instant now) const {
  if (!queue_stands(budget, has_way_out, now)) return budget.at(full_patience);
  return budget.at(has_way_out ? least_patience : standing_patience);
}

// This also catches calls that waited in their caller's own queue, for a worker.
bool ConcurrencyLimiter::worth_sending(const TimeBudget& budget, bool has_way_out, int in_flight,
                                       Instant now) const {
  if (now >= budget.at(full_patience)) return false;
  const Instant sure_until = has_way_out ? budget.at(short_wait) : patience(budget, false, now);
  return in_flight == 0 || now <= sure_until || budget.ends - now >= 2 * usual_latency_;
}

void ConcurrencyLimiter::note_wait(const TimeBudget& budget, Instant now) {
  if (now >= budget.at(short_wait)) {
    if (!behind_since_) behind_since_ = now;
  } else if (now - refused_at_ > calm_allowances * budget.length()) {
    behind_since_.reset();
  }
}

void ConcurrencyLimiter::note_refusal(const TimeBudget& budget, Instant now) {
  if (queue_stands(budget, true, now)) refused_at_ = now;
  note_wait(budget, now);
}

void ConcurrencyLimiter::note_latency(const TimeBudget& budget, int in_flight, Duration latency,
                                      Instant now) {
  // A call that far later ones overtook stood in no queue: it was held back, as in a write pause.
  if (latest_served_ > now - latency / 10) return;
  if (now < budget.ends) latest_served_ = std::max(latest_served_, now - latency);
  usual_latency_ += (latency - usual_latency_) / 16;
  // Distance is not queueing, and fewer calls would not shorten it.
  least_latency_ = std::min(least_latency_, latency);
  const Duration queueing = latency - least_latency_;
  const Duration target =
      scaled(std::max(budget.length() - least_latency_, {}),
             queue_stands(budget, false, now) ? standing_latency : target_latency);
  if (queueing > target) {
    // Queueing grows in proportion to the calls in flight.
    const double fitting =
        in_flight * static_cast<double>(target.count()) / static_cast<double>(queueing.count());
    limit_ = std::min(limit_, std::max(least_limit, fitting));
  } else {
    limit_ = std::min(most_, limit_ + (queueing < target / 2 ? 1 : 1 / limit_));
  }
}

}  // namespace precog::routing
