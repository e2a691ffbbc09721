#pragma once

#include <deque>
#include <span>

#include "tools/drill/fallback.h"
#include "tools/drill/load.h"
#include "tools/drill/strategy_config.h"
#include "tools/lab/redis_server.h"

namespace precog::drill {

// One scenario on a fresh server. A contest has one entrant in a trial, so that arms cannot disturb
// each other; the demo has two, so that they meet the very same fault.
class Trial {
 public:
  // For hundreds of workers to start, and for the set-up's burst of connections to pass.
  static constexpr Duration settling_time = 250ms;

  // Starts the server and each entrant's fallback, helpers and clients.
  Trial(const Scenario& scenario, std::span<const StrategyConfig> entrants, std::uint32_t seed);

  // Plays the scenario, on the thread that made this. Returns each entrant's history.
  std::vector<History> run();

  // Any thread may use these meanwhile.
  Instant start() const { return start_; }
  const Plan& plan() const { return plan_; }
  const lab::RedisServer& shard() const { return shard_; }
  History so_far(std::size_t entrant) const;  // Without the ground truth.

 private:
  struct Side {
    Fallback fallback;
    std::unique_ptr<Strategy> arm;
    std::optional<Load> load;
  };

  Dice dice_;
  Plan plan_;
  lab::RedisServer shard_;
  std::optional<Overload> overload_;
  std::deque<Side> sides_;
  Instant start_;
};

}  // namespace precog::drill
