#pragma once

#include "models/assessment.h"
#include "models/sample.h"

namespace precog::models {

// Detects a server that came back without its keys, after a restart or a sync from an empty
// primary.
class DataLossDetector {
 public:
  void observe(Instant now, const Info& info);
  void advance(Instant now);
  const Assessment& assessment() const { return assessment_; }

 private:
  Info last_stable_;  // The last INFO taken while neither loading nor syncing.
  double keys_before_ = 0;
  Instant lost_at_{};
  Assessment assessment_;
};

}  // namespace precog::models
