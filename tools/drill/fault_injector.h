#pragma once

#include <optional>
#include <vector>

#include "common/clock.h"
#include "tools/drill/scenario.h"
#include "tools/lab/redis_server.h"

namespace precog::drill {

// Stores the keys that calls read, and saves them for a reload.
void populate(const lab::RedisServer& shard);

// How many of the calls' scripts the shard runs in a second when it does nothing else.
double measure_capacity(const lab::RedisServer& shard);

// Applies injections to a shard. Use it on the thread that started the server.
class FaultInjector {
 public:
  explicit FaultInjector(lab::RedisServer& shard) : shard_{shard}, control_{shard.connect()} {}

  // Returns the faults that resulted: stalls longer than the deadline, and periods of refusal.
  std::vector<Interval> play(const std::vector<Injection>& injections, Instant start);

 private:
  void apply(const Injection& injection);
  void crash(Duration downtime);
  bool fill_to(double level);
  void churn_to(double level);
  bool leak_to(double level);
  Duration now() const { return clock_now() - start_; }

  lab::RedisServer& shard_;
  BlockingConnection control_;
  Instant start_;
  std::vector<Interval> faults_;
  std::optional<Duration> exhausted_since_;
  std::vector<BlockingConnection> leaked_;
  int blocks_ = 0;
};

}  // namespace precog::drill
