#pragma once

#include "models/assessment.h"
#include "models/fork_forecast.h"

namespace precog::models {

// Cuts just ahead of the stalls whose time is known, when they will outlast the deadline.
class StallSchedule {
 public:
  explicit StallSchedule(Duration deadline) : deadline_{deadline} {}

  void observe_info(Instant now, const Readings& readings, const Info& earlier) {
    forks_.observe(now, readings, earlier);
  }
  void observe_stall(Instant ended, Duration length);

  // While a probe is late the expected stall may have begun, so no appointment is given up then.
  void advance(Instant now, bool probe_is_late);

  const Assessment& finding() const { return finding_; }
  std::optional<Instant> wake_at() const { return wake_at_; }
  // The length of the stall that is due now, or zero.
  Duration expected() const { return expected_; }
  PeriodicStalls& rhythms() { return rhythms_; }
  const PeriodicStalls& rhythms() const { return rhythms_; }

 private:
  // Whether the appointment is open and calls for a cut.
  bool attend(Instant now, const ExpectedStall& appointment);

  Duration deadline_;
  ForkForecast forks_;
  PeriodicStalls rhythms_;
  Assessment finding_;
  std::optional<Instant> wake_at_;
  Duration expected_{};
};

}  // namespace precog::models
