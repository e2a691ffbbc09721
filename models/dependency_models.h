#pragma once

#include <deque>

#include "models/exhaustion_forecaster.h"

// Models of the job queues and PostgreSQL servers that the agent watches beside Redis. They expect
// a reading about once a second, and may warn but never cut.
namespace precog::models {

struct QueueLimits {
  Duration age{};  // Of the oldest job.
  double length = 0;
};

struct QueueReading {
  double length = 0;
  std::optional<Duration> age;  // Of the oldest job; a plain list has none.
  // Why the age could not be read, for a queue that should have one.
  std::string age_error;
};

class QueueModel {
 public:
  explicit QueueModel(QueueLimits limits);
  Verdict observe(Instant now, const QueueReading& reading);

 private:
  bool drains_in_time(Instant now, const QueueReading& reading) const;

  QueueLimits limits_;
  ExhaustionForecaster age_;
  ExhaustionForecaster length_;
  std::deque<std::pair<Instant, double>> recent_lengths_;
  std::optional<Instant> troubled_since_;
  bool reporting_ = false;
};

class PostgresModel {
 public:
  PostgresModel();
  // `connections.limit` is the number available to ordinary roles.
  Verdict observe(Instant now, ResourceUsage connections);
  // The verdict when the server refuses the agent itself because it has no connection left.
  static Verdict full();

 private:
  ExhaustionForecaster connections_;
};

}  // namespace precog::models
