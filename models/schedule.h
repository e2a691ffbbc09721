#pragma once

#include "models/finding.h"
#include "models/forks.h"

namespace precog::models {

// Cuts just ahead of the stalls whose time is known, when they will outlast the deadline.
class Schedule {
 public:
  explicit Schedule(Duration deadline) : deadline_{deadline} {}

  void observe_info(Instant now, const Readings& readings, const Info& earlier) {
    forks_.observe(now, readings, earlier);
  }
  void observe_stall(Instant ended, Duration length);

  // While a probe is late the expected stall may have begun, so no appointment is given up then.
  void advance(Instant now, bool probe_is_late);

  const Finding& finding() const { return finding_; }
  std::optional<Instant> wake_at() const { return wake_at_; }
  // The length of the stall that is due now, or zero.
  Duration expected() const { return expected_; }
  Rhythms& rhythms() { return rhythms_; }
  const Rhythms& rhythms() const { return rhythms_; }

 private:
  // Whether the appointment is open and calls for a cut.
  bool attend(Instant now, const Appointment& appointment);

  Duration deadline_;
  Forks forks_;
  Rhythms rhythms_;
  Finding finding_;
  std::optional<Instant> wake_at_;
  Duration expected_{};
};

}  // namespace precog::models
