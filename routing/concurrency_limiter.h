#pragma once

#include <optional>

#include "common/random.h"
#include "common/time.h"

namespace precog::routing {

// The time that a call has for one server: from when its caller began to wait until it must give
// up.
struct TimeBudget {
  Instant began;
  Instant ends;

  Duration length() const { return ends - began; }
  Instant at(double share) const { return began + scaled(length(), share); }
};

// Keeps a pool's answers within their deadlines when more calls come than the server can serve. A
// call waits in the server's queue or in the pool's, and only in the pool's can it still be refused
// at no cost. So this limits the calls in flight, and shortens the pool's patience while its queue
// stands. Time is passed in.
class ConcurrencyLimiter {
 public:
  explicit ConcurrencyLimiter(int connections)
      : most_{static_cast<double>(connections)}, limit_{most_} {}

  // How many calls may be in flight.
  int limit() const { return static_cast<int>(limit_); }
  // When a call that finds no connection is refused. One that has a fallback, or may be dropped,
  // gains nothing by joining a queue that stands.
  Instant patience(const TimeBudget& budget, bool has_way_out, Instant now) const;
  // Whether a call that could be sent now, beside `in_flight` others, should be.
  bool worth_sending(const TimeBudget& budget, bool has_way_out, int in_flight, Instant now) const;

  // A call has come to the head of the queue, or has run out of patience in it.
  void note_wait(const TimeBudget& budget, Instant now);
  void note_refusal(const TimeBudget& budget, Instant now);
  // A call that was one of `in_flight` when sent was answered, or given up, after `latency`.
  void note_latency(const TimeBudget& budget, int in_flight, Duration latency, Instant now);

 private:
  bool queue_stands(const TimeBudget& budget, bool has_way_out, Instant now) const;

  double most_;
  double limit_;
  Duration least_latency_ = Duration::max();
  Duration usual_latency_{};
  std::optional<Instant> behind_since_;
  Instant refused_at_{};
  Instant latest_served_{};  // When the newest call that has been answered was sent.
};

}  // namespace precog::routing
