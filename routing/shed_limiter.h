#pragma once

#include <optional>

#include "common/time.h"

namespace precog::routing {

// Limits a partial cut to what the caller's own calls bear out. Calls that are in time prove
// nothing by themselves, since they may be in time only because others are shed. So this sheds less
// and less, and goes back to the agent's full share when the calls that it sends get slower.
class ShedLimiter {
 public:
  // Call this with each verdict, and when a cut lapses. The time of a whole cut of reads counts
  // too, in case it becomes partial.
  void follow(bool is_cut, Instant now);
  // A call that was sent took this share of its time: 1 if it timed out.
  void record(double time_used, Instant now);

  // The part of the agent's fraction to shed, from 0 to 1.
  double weight(Instant now) const;

 private:
  bool is_cut_ = false;
  Instant resumes_until_ = Instant::min();  // A cut that comes before this continues the last.
  Instant needed_at_;                       // When the cut began, or last proved to be needed.
  Instant recorded_at_;
  std::optional<double> time_used_;  // Smoothed.
  double least_time_used_ = 0;       // Since `needed_at_`.
};

}  // namespace precog::routing
