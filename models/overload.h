#pragma once

#include "models/assessment.h"
#include "models/late_probe.h"

namespace precog::models {

// Sheds the share of calls that keeps the server's queue well inside the deadline. It stays off
// until the queue nears the deadline, so that the ordinary queues of a busy server shed nothing.
// Once on, the fraction follows the delay: a true integral term would wind up against callers that
// do not obey it, and starve those that do.
class Overload {
 public:
  Overload(Duration deadline, const Parameters& parameters)
      : deadline_{deadline}, starts_at_{scaled(deadline, parameters.overload_share)} {}

  void observe_waiting(Instant now, const LateProbe& probe);
  void observe_answered(Instant now, const LateProbe& probe);
  void observe_on_time(Instant now);
  void observe_connections(Instant now, const Info& info, const Info& earlier);

  void release();

  const Assessment& finding() const { return finding_; }

 private:
  Duration queueing(const LateProbe& probe) const;
  void smooth(Instant now, Duration delay);
  void steer(Instant now, Duration delay);

  Duration deadline_;
  Duration starts_at_;
  Duration last_delay_{};
  Duration smoothed_delay_{};
  Instant smoothed_at_{};
  double usual_fraction_ = 0;
  Instant steered_at_{};
  Instant queued_at_{};  // When the delay last called for any shedding.

  // Connections opened and closed again, each second.
  double recent_churn_ = 0;
  double usual_churn_ = 0;
  Instant churn_at_{};
  bool storm_ = false;

  Assessment finding_;
};

}  // namespace precog::models
