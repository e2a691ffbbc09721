#pragma once

#include "models/assessment.h"
#include "models/sample.h"

namespace precog::models {

// Names the cause of a stall that was cut, from the slow log and latency reports that can be read
// once it has ended.
class StallAttribution {
 public:
  void observe_stall(Instant now, Duration length);
  void observe_report(Instant now, const LatencyReport& report);
  void advance(Instant now);

  const Assessment& assessment() const { return assessment_; }

 private:
  std::optional<Instant> ended_at_;
  Duration length_{};
  Assessment assessment_;
};

}  // namespace precog::models
