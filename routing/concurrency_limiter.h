#pragma once

#include <optional>

#include "common/time.h"
#include "routing/time_budget.h"

namespace precog::routing {

// Keeps a pool's answers within their deadlines when more calls come than the server can serve. A
// call waits in the server's queue or in the pool's, and only in the pool's can it still be refused
// at no cost. So this limits the calls in flight, and cuts waits short while the pool has a
// standing queue: one that does not drain. Time is passed in.
class ConcurrencyLimiter {
 public:
  explicit ConcurrencyLimiter(int connections)
      : max_limit_{static_cast<double>(connections)}, limit_{max_limit_} {}

  // How many calls may be in flight.
  int limit() const { return static_cast<int>(limit_); }
  // When a call that finds no connection is refused. An `optional` call, which has a fallback
  // or may be dropped, gains nothing by joining a standing queue.
  Instant queue_deadline(const TimeBudget& budget, bool optional, Instant now) const;
  // Whether a call that could be sent now, beside `in_flight` others, should be.
  bool worth_sending(const TimeBudget& budget, bool optional, int in_flight, Instant now) const;

  // A call has come to the head of the queue, or has waited in it for too long.
  void note_wait(const TimeBudget& budget, Instant now);
  void note_refusal(const TimeBudget& budget, Instant now);
  // A call that was one of `in_flight` when sent was answered, or given up, after `latency`.
  void note_latency(const TimeBudget& budget, int in_flight, Duration latency, Instant now);

 private:
  bool has_standing_queue(const TimeBudget& budget, bool optional, Instant now) const;

  double max_limit_;
  double limit_;
  Duration least_latency_ = Duration::max();
  Duration usual_latency_{};
  std::optional<Instant> queued_since_;
  Instant refused_at_{};
  Instant latest_served_{};  // When the newest call that has been answered was sent.
};

}  // namespace precog::routing
