#pragma once

#include <deque>
#include <span>

#include "tools/drill/fallback_server.h"
#include "tools/drill/load_generator.h"
#include "tools/drill/strategy_config.h"
#include "tools/lab/redis_server.h"

namespace precog::drill {

// One scenario on a fresh server. A trial of the contest has one strategy, so that strategies
// cannot disturb each other. The demo has two, so that they meet the very same fault.
class Trial {
 public:
  // For hundreds of workers to start, and for the set-up's burst of connections to pass.
  static constexpr Duration warm_up_time = 250ms;

  // Starts the server, and each strategy's fallback, processes and clients.
  Trial(const Scenario& scenario, std::span<const StrategyConfig> strategies, std::uint32_t seed);

  // Runs the scenario and returns each strategy's history. Call it on the constructing thread.
  std::vector<TrialHistory> run();

  // Any thread may call these during run().
  Instant start() const { return start_; }
  const Plan& plan() const { return plan_; }
  const lab::RedisServer& shard() const { return shard_; }
  TrialHistory history_so_far(std::size_t index) const;  // Without the ground truth.

 private:
  struct Participant {
    FallbackServer fallback;
    std::unique_ptr<Strategy> strategy;
    std::optional<LoadGenerator> load;
  };

  ScenarioRandom random_;
  Plan plan_;
  lab::RedisServer shard_;
  std::optional<Overload> overload_;
  std::deque<Participant> participants_;
  Instant start_;
};

}  // namespace precog::drill
