#pragma once

#include "common/time.h"

namespace precog::models {

// Chooses the queueing delay above which calls are shed, and when shedding starts and ends.
//
// A short queue may be short only because calls are shed, or it may be kept up by clients that
// ignore the cut, so that shedding gains nothing. Only shedding less can tell the two apart. So
// when a queue stays in time and shedding does not shorten it, the target is raised above it as a
// trial. Either nothing is left to shed, or the queue grows and the target drops back.
//
// Delays are shares of the deadline.
class DelayTarget {
 public:
  DelayTarget(Duration deadline, double overload_share)
      : deadline_{deadline}, overload_share_{overload_share} {}

  // Call for each answered probe, with the time since the one before.
  void observe_answer(Duration elapsed, double delay);
  // Whether calls are about to be late: the delay is past the deadline, or near it and growing.
  bool is_overload(double delay) const;

  // Call when shedding starts, and then with each delay while it lasts.
  void start(Instant now);
  void update(Instant now, double delay);
  double target() const { return target_; }
  // Whether the delay has been under the target for long enough that shedding can end.
  bool is_calm() const;

 private:
  Duration deadline_;
  double overload_share_;
  double usual_delay_ = 0;
  double recent_delay_ = 0;

  // These describe the present period of shedding. Lengths of time are in deadlines.
  double target_ = 0;
  double least_delay_ = 0;
  double wait_ = 0;
  double standing_for_ = 0;
  double calm_for_ = 0;
  Instant updated_at_{};
};

}  // namespace precog::models
