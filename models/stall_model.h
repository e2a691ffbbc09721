#pragma once

#include "models/assessment.h"
#include "models/late_probe.h"
#include "models/stall_history.h"

namespace precog::models {

// A probe that is this many deadlines old is cut, even if the server is working through a queue.
inline constexpr int max_probe_deadlines = 2;

// Decides whether the current stall will outlast the deadline, from the shard's earlier stalls.
class StallModel {
 public:
  StallModel(Duration deadline, const Parameters& parameters)
      : deadline_{deadline}, parameters_{parameters} {}

  // `expected` is the length of a stall that is known to be due, such as a fork, or zero.
  void assess(Instant now, const LateProbe& probe, Duration expected);
  void learn(Instant now, const LateProbe::Stall& stall);
  // Call when the probe is answered, or the server has stopped serving.
  void clear();

  const Assessment& assessment() const { return assessment_; }
  double risk() const { return risk_; }

  auto& histories() { return histories_; }
  const auto& histories() const { return histories_; }

 private:
  // How long a stall of this kind must last before it may be cut.
  Duration floor(Instant now, StallKind kind, Duration expected) const;

  Duration deadline_;
  Parameters parameters_;
  std::array<StallHistory, stall_kind_count> histories_;
  Assessment assessment_;
  StallKind kind_when_cut_ = StallKind::unknown;
  double risk_ = 0;
};

}  // namespace precog::models
