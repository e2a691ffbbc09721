#pragma once

#include <array>

#include "models/assessment.h"
#include "models/server_readings.h"

namespace precog::models {

// Warns of sustained swapping, CPU throttling, CPU steal or slow fsyncs on the server's host. Any
// stalls that result are cut by the stall model.
class HostPressure {
 public:
  void observe(Instant now, const ServerReadings& readings, const Info& earlier);
  const Assessment& assessment() const { return assessment_; }

 private:
  // For each indicator, since when it has been at or over its threshold.
  std::array<std::optional<Instant>, 5> since_;
  Instant warns_until_{};
  Assessment assessment_;
};

}  // namespace precog::models
