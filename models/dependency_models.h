#pragma once

#include <deque>

#include "models/forecaster.h"

// Judges of what stands around Redis. They expect a reading about once a second, and never cut.
namespace precog::models {

struct QueueLimits {
  Duration age{};  // Of the oldest job.
  double length = 0;
};

struct QueueReading {
  double length = 0;
  std::optional<Duration> age;  // Of the oldest job; a plain list has none.
  std::string age_hidden_by;    // Why a queue that should have an age has none.
};

class QueueModel {
 public:
  explicit QueueModel(QueueLimits limits);
  Verdict observe(Instant now, const QueueReading& reading);

 private:
  bool drains_in_time(Instant now, const QueueReading& reading) const;

  QueueLimits limits_;
  Forecaster age_;
  Forecaster length_;
  std::deque<std::pair<Instant, double>> recent_lengths_;
  std::optional<Instant> troubled_since_;
  bool raised_ = false;
};

class PostgresModel {
 public:
  PostgresModel();
  // The limit is what ordinary roles may have.
  Verdict observe(Instant now, Usage connections);
  // For a server that turns the agent itself away for want of a connection.
  static Verdict full();

 private:
  Forecaster connections_;
};

}  // namespace precog::models
