#pragma once

#include <list>

#include "routing/forecast_cap.h"
#include "routing/shard_policy.h"
#include "tests/simulation/subscription.h"

namespace precog::simulation {

// An application that makes calls of every kind. Its cap and policies are the product's, joined as
// a Gate joins them.
class Client {
 public:
  // It uses the first `shards` shards.
  Client(Environment& env, Checker& checker, const Machine& machine,
         std::vector<const Machine*> agents, std::size_t shards);

  void advance();
  void kill();
  // Chooses an agent again, as it would after 5 to 15 minutes.
  void choose_again();

  const Machine& machine() const { return machine_; }
  std::size_t shards() const { return names_.size(); }
  Verdict verdict(std::size_t shard) const;
  const routing::ShardPolicy& policy(std::size_t shard) const { return process_->policies[shard]; }

 private:
  struct Process {
    routing::ForecastCap cap;
    std::vector<routing::ShardPolicy> policies;
    std::list<Call> calls;
  };

  void start();
  void follow(const Verdict& verdict);
  void begin_call();
  // Whether the call is over.
  bool pursue(Call& call);

  Environment& env_;
  Checker& checker_;
  const Machine& machine_;
  const std::vector<const Machine*> agents_;
  std::vector<std::string> names_;
  // These two exist from the client's start until it is killed.
  std::optional<SimulatedSubscription> subscription_;
  std::optional<Process> process_;
};

}  // namespace precog::simulation
