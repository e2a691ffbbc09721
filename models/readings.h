#pragma once

#include "models/sample.h"

namespace precog::models {

// The latest of each slow sample of one server process.
struct Readings {
  Info info;
  Settings settings;
  Host host;
  // How large the process could have grown, at the time of `host`.
  std::optional<double> memory_ceiling;
  // The longest that a call has lately had to wait, as a share of the deadline.
  double wait_share = 0;
  Duration deadline{};

  bool persists() const { return !settings.save_rules.empty() || info.is(Field::aof_enabled); }
};

}  // namespace precog::models
