#pragma once

#include "models/assessment.h"
#include "models/delay_target.h"
#include "models/late_probe.h"

namespace precog::models {

// Chooses the fraction of calls to shed so that the server's queue stays within the deadline. It
// starts only when the queueing delay nears the deadline, so the ordinary queues of a busy server
// shed nothing. The fraction then follows the delay's excess over a target. There is no integral
// term, because callers that ignore the cut would wind it up and starve the callers that obey.
class OverloadController {
 public:
  OverloadController(Duration deadline, const Parameters& parameters)
      : deadline_{deadline}, target_{deadline, parameters.overload_share} {}

  void observe_waiting(Instant now, const LateProbe& probe);
  void observe_answered(Instant now, const LateProbe& probe);
  void observe_on_time(Instant now);
  void observe_connections(Instant now, const Info& info, const Info& earlier);

  void release();

  const Assessment& assessment() const { return assessment_; }

 private:
  double share_of_deadline(Duration delay) const {
    return to_seconds(delay) / to_seconds(deadline_);
  }
  Duration queueing(const LateProbe& probe) const;
  void smooth(Instant now, Duration delay);
  void update_fraction(Instant now, Duration delay);

  Duration deadline_;
  DelayTarget target_;
  Duration last_delay_{};
  Duration smoothed_delay_{};
  Instant smoothed_at_{};
  double average_fraction_ = 0;
  Instant fraction_updated_at_{};

  // Connections opened and closed again, per second.
  double recent_churn_ = 0;
  double usual_churn_ = 0;
  Instant churn_at_{};
  bool storm_ = false;

  Assessment assessment_;
};

}  // namespace precog::models
