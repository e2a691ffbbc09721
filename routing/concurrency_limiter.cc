#include "routing/concurrency_limiter.h"

#include <algorithm>

namespace precog::routing {
namespace {

// Shares of a call's time budget. With a standing queue there is always another call to send, so a
// shorter queue at the server loses no throughput.
constexpr double short_wait = 1.0 / 6;
constexpr double optional_wait = 0.05;
constexpr double standing_wait = 1.0 / 3;
constexpr double longest_wait = 0.98;
constexpr double target_latency = 0.4;
constexpr double standing_latency = 0.2;

// Refusals keep the waits short, which hides a standing queue. So it counts as standing until there
// has been no refusal for this many time budgets.
constexpr int calm_budgets = 3;

// A few calls in flight keep a server busy, and a stall must not shrink the pool to nothing.
constexpr double min_limit = 4;

}  // namespace

// A burst or a stall leaves a queue that drains, so a queue is standing only once it outlasts a
// whole deadline. An optional call loses little by assuming so sooner.
bool ConcurrencyLimiter::has_standing_queue(const TimeBudget& budget, bool optional,
                                            Instant now) const {
  return queued_since_ && now - *queued_since_ > budget.length() / (optional ? 3 : 1);
}

Instant ConcurrencyLimiter::queue_deadline(const TimeBudget& budget, bool optional,
                                           Instant now) const {
  if (!has_standing_queue(budget, optional, now)) return budget.at(longest_wait);
  return budget.at(optional ? optional_wait : standing_wait);
}

// This also catches calls that waited in their caller's own queue, for a worker.
bool ConcurrencyLimiter::worth_sending(const TimeBudget& budget, bool optional, int in_flight,
                                       Instant now) const {
  if (now >= budget.at(longest_wait)) return false;
  const Instant send_anyway_until =
      optional ? budget.at(short_wait) : queue_deadline(budget, false, now);
  return in_flight == 0 || now <= send_anyway_until || budget.ends - now >= 2 * usual_latency_;
}

void ConcurrencyLimiter::note_wait(const TimeBudget& budget, Instant now) {
  if (now >= budget.at(short_wait)) {
    if (!queued_since_) queued_since_ = now;
  } else if (now - refused_at_ > calm_budgets * budget.length()) {
    queued_since_.reset();
  }
}

void ConcurrencyLimiter::note_refusal(const TimeBudget& budget, Instant now) {
  if (has_standing_queue(budget, true, now)) refused_at_ = now;
  note_wait(budget, now);
}

void ConcurrencyLimiter::note_latency(const TimeBudget& budget, int in_flight, Duration latency,
                                      Instant now) {
  // If much later calls overtook this one, it was in no queue. It was blocked, as in a write pause.
  if (latest_served_ > now - latency / 10) return;
  if (now < budget.ends) latest_served_ = std::max(latest_served_, now - latency);
  usual_latency_ += (latency - usual_latency_) / 16;
  // The network's round trip is not queueing, and fewer calls would not shorten it.
  least_latency_ = std::min(least_latency_, latency);
  const Duration queueing = latency - least_latency_;
  const Duration target =
      scaled(std::max(budget.length() - least_latency_, {}),
             has_standing_queue(budget, false, now) ? standing_latency : target_latency);
  if (queueing > target) {
    // Queueing grows in proportion to the calls in flight.
    const double fitting =
        in_flight * static_cast<double>(target.count()) / static_cast<double>(queueing.count());
    limit_ = std::min(limit_, std::max(min_limit, fitting));
  } else {
    limit_ = std::min(max_limit_, limit_ + (queueing < target / 2 ? 1 : 1 / limit_));
  }
}

}  // namespace precog::routing
