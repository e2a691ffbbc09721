#pragma once

#include <asio/steady_timer.hpp>
#include <memory>
#include <vector>

#include "agent/sampling/shard.h"
#include "common/clock.h"

namespace precog::agent {

// The one timer of the event loop. All shards are probed on the same tick, because waking up costs
// more than a PING does; between ticks it wakes only to check on late probes.
class Ticker {
 public:
  Ticker(asio::io_context& loop, const std::vector<std::unique_ptr<Shard>>& shards)
      : timer_{loop}, shards_{shards} {}

  // Call whenever the shards have changed. It sleeps while there are none.
  void start() { arm(clock_now()); }
  // Cancels the wake-up for a check once every probe has been answered.
  void on_probe_end();

 private:
  void fire();
  void arm(Instant at);

  asio::steady_timer timer_;
  const std::vector<std::unique_ptr<Shard>>& shards_;
  Instant next_tick_{};
  Instant armed_for_{};
};

}  // namespace precog::agent
