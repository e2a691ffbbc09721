#pragma once

#include "tests/models/simulated_shard.h"

namespace precog::models {

// A server that, like Redis, takes all the calls that are waiting and answers them together when it
// has run the last. It has two kinds of client. The obedient ones call at random times, and follow
// the verdict, which reaches them every 20 ms. The others ignore it, and each calls again as soon
// as it is answered.
class QueueingServer {
 public:
  struct Options {
    unsigned seed = 1;
    // Unset if /proc is not available.
    std::optional<ThreadState> state = ThreadState::runnable;
    Duration deadline = SimulatedShard::deadline;
    Duration service = 2ms;
    // Up to this share of the clients that call again are in time for the very next batch, and the
    // server's speed varies by as much.
    double unevenness = 0;
  };

  struct Load {
    double obedient = 0;  // As a share of capacity.
    int ignoring = 0;     // The number of connections.
  };

  // What became of the obedient clients' calls.
  struct Outcome {
    int offered = 0;
    int shed = 0;
    int late = 0;
    double goodput = 0;    // The answers within the deadline, as a share of capacity.
    Duration last_shed{};  // From the start, until the verdict last said "overload".
  };

  explicit QueueingServer(const Options& options)
      : shard{options.deadline}, options_{options}, random_{options.seed}, noise_{~options.seed} {}

  Outcome offer(Load load, Duration duration);

  SimulatedShard shard;

 private:
  struct Batch {
    std::vector<Instant> obedient;  // When each call was sent.
    int ignoring = 0;
    std::int64_t size() const { return std::ssize(obedient) + ignoring; }
  };

  void next_batch(Load load, Outcome& outcome);
  void report_pending(Duration age);

  Options options_;
  std::mt19937 random_;
  std::mt19937 noise_;
  double fraction_ = 0;
  Batch waiting_;
  Batch running_;
  Instant batch_ends_{};
  std::optional<Instant> probe_sent_;
  bool probe_in_batch_ = false;
  Duration next_age_ = late_after;
};

}  // namespace precog::models
