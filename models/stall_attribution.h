#pragma once

#include "models/assessment.h"
#include "models/sample.h"

namespace precog::models {

// Names the cause of a stall that was cut, once it has ended and the server's reports can be read.
class StallAttribution {
 public:
  void observe_stall(Instant now, Duration length);
  void observe_report(Instant now, const Report& report);
  void advance(Instant now);

  const Assessment& finding() const { return finding_; }

 private:
  std::optional<Instant> ended_at_;
  Duration length_{};
  Assessment finding_;
};

}  // namespace precog::models
