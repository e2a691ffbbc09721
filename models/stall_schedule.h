#pragma once

#include "models/assessment.h"
#include "models/fork_forecaster.h"

namespace precog::models {

// Cuts just before a predicted fork or periodic stall, if it is expected to outlast the deadline.
class StallSchedule {
 public:
  explicit StallSchedule(Duration deadline) : deadline_{deadline} {}

  void observe_info(Instant now, const ServerReadings& readings, const Info& earlier) {
    forks_.observe(now, readings, earlier);
  }
  void observe_stall(Instant ended, Duration length);

  // No expected stall is given up as missed while a probe is late, because it may have just begun.
  void advance(Instant now, bool probe_is_late);

  const Assessment& assessment() const { return assessment_; }
  std::optional<Instant> wake_at() const { return wake_at_; }
  // The length of the stall that is due now, or zero.
  Duration expected() const { return expected_; }
  PeriodicStalls& periodic() { return periodic_; }
  const PeriodicStalls& periodic() const { return periodic_; }

 private:
  // Updates wake_at() and expected() for this stall. Returns whether it needs a cut now.
  bool track(Instant now, const ExpectedStall& stall);

  Duration deadline_;
  ForkForecaster forks_;
  PeriodicStalls periodic_;
  Assessment assessment_;
  std::optional<Instant> wake_at_;
  Duration expected_{};
};

}  // namespace precog::models
