#pragma once

#include "models/periodic_stalls.h"
#include "models/server_readings.h"

namespace precog::models {

// Predicts the next fork from the server's own rules for snapshots and AOF rewrites.
class ForkForecaster {
 public:
  void observe(Instant now, const ServerReadings& readings, const Info& earlier);
  // Drops the expected fork, because it has happened or its time has passed.
  void dismiss();

  const std::optional<ExpectedStall>& next() const { return next_; }

 private:
  std::optional<Duration> time_to_fork(const ServerReadings& readings) const;

  std::optional<ExpectedStall> next_;
  bool dismissed_ = false;
  std::optional<double> seconds_per_byte_;
  double changes_per_second_ = 0;
  double aof_bytes_per_second_ = 0;
  Instant observed_at_{};
};

}  // namespace precog::models
