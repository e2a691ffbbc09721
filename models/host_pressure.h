#pragma once

#include <array>

#include "models/assessment.h"
#include "models/readings.h"

namespace precog::models {

// Warns of a host that keeps holding the server back. The stalls that follow are cut like any
// other.
class HostPressure {
 public:
  void observe(Instant now, const Readings& readings, const Info& earlier);
  const Assessment& finding() const { return finding_; }

 private:
  std::array<std::optional<Instant>, 5> since_;  // For each sign of strain.
  Instant warns_until_{};
  Assessment finding_;
};

}  // namespace precog::models
