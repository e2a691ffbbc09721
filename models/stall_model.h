#pragma once

#include "models/assessment.h"
#include "models/late_probe.h"
#include "models/stall_history.h"

namespace precog::models {

// A probe that is this many deadlines old is cut, even if the server is working through a queue.
inline constexpr int hopeless = 2;

// Decides whether the stall under way will outlast the deadline, from those that came before.
class StallModel {
 public:
  StallModel(Duration deadline, const Parameters& parameters)
      : deadline_{deadline}, parameters_{parameters} {}

  // `expected` is the length of a stall that is known to be due, such as a fork, or zero.
  void judge(Instant now, const LateProbe& probe, Duration expected);
  void learn(Instant now, const LateProbe::Stall& stall);
  // The probe was answered, or its silence no longer means anything.
  void clear();

  const Assessment& finding() const { return finding_; }
  double risk() const { return risk_; }

  auto& histories() { return histories_; }
  const auto& histories() const { return histories_; }

 private:
  Duration floor(Instant now, StallKind kind, Duration expected) const;

  Duration deadline_;
  Parameters parameters_;
  std::array<StallHistory, stall_kind_count> histories_;
  Assessment finding_;
  double risk_ = 0;
};

}  // namespace precog::models
