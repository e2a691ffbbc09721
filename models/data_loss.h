#pragma once

#include "models/assessment.h"
#include "models/sample.h"

namespace precog::models {

// Notices a server that came back without its keys, by a restart or by copying an empty primary.
class DataLoss {
 public:
  void observe(Instant now, const Info& info);
  void advance(Instant now);
  const Assessment& finding() const { return finding_; }

 private:
  Info settled_;  // The last INFO from outside a load or a sync.
  double keys_before_ = 0;
  Instant lost_at_{};
  Assessment finding_;
};

}  // namespace precog::models
