#pragma once

#include <list>

#include "routing/forecast_cut_limiter.h"
#include "tests/simulation/call_driver.h"
#include "tests/simulation/subscription.h"

namespace precog::simulation {

// An application. Its subscriber, forecast cap, policies and call
// state machines are the product's.
class Client {
 public:
  // It uses the first `shards` shards, and may have no agents.
  Client(Environment& env, Checker& checker, RedisServers& servers, const Machine& machine,
         std::vector<const Machine*> agents, std::size_t shards);

  void advance();
  // The call starts now, with the usual deadline. The client must be running.
  std::shared_ptr<CheckedCall> begin_call(const CheckedCall& like);
  void kill();
  // Chooses an agent again, as it would after 5 to 15 minutes.
  void choose_again();

  const Machine& machine() const { return machine_; }
  std::size_t shards() const { return names_.size(); }
  Verdict verdict(std::size_t shard) const;
  const routing::ShardPolicy& policy(std::size_t shard) const {
    return process_->topology.nodes[shard].policy;
  }

 private:
  struct Process {
    routing::ForecastCutLimiter cap;
    ClientTopology topology;
    std::list<CallDriver> calls;
  };

  void start();
  void follow(const Verdict& verdict);
  void refresh_topology();

  Environment& env_;
  Checker& checker_;
  RedisServers& servers_;
  const Machine& machine_;
  const std::vector<const Machine*> agents_;
  std::vector<std::string> names_;
  // These exist from the client's start until it is killed.
  std::optional<SimulatedSubscription> subscription_;
  std::optional<Process> process_;
};

}  // namespace precog::simulation
