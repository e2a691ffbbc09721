#pragma once

#include <deque>

#include "tests/simulation/redis_servers.h"
#include "tests/support/policy_node.h"

namespace precog::simulation {

// One server's gate in one client. It shows each decision to the checker.
class CheckedNode final : public test::PolicyNode {
 public:
  CheckedNode(Checker& checker, const Machine& client, std::size_t index, std::uint32_t seed)
      : PolicyNode{GateOptions{}, seed}, server{index}, checker_{checker}, client_{client} {}

  Permit admit(const Intent& intent, Instant due, Hold& hold, Instant now) override;
  void report(const Permit& permit, Attempt attempt, Instant now);

  const std::size_t server;

 private:
  Checker& checker_;
  const Machine& client_;
};

// What one client knows of the servers.
struct ClientTopology {
  const routing::Route& route_of(std::size_t range) const { return routes[primaries[range]]; }

  std::deque<CheckedNode> nodes;
  std::vector<routing::Route> routes;  // To each server.
  std::vector<std::size_t> primaries;  // Of each key range.
};

// Carries out the steps of one call's state machine, without ever blocking.
class CallDriver {
 public:
  CallDriver(Environment& env, Checker& checker, RedisServers& servers,
             const ClientTopology& topology, std::shared_ptr<CheckedCall> call);

  // Takes every step that is possible now. Returns whether the call is over.
  bool advance();

 private:
  // Nothing while the present step must wait.
  std::optional<routing::Step> next_step();
  std::optional<routing::Step> probe(CheckedNode& node);
  std::optional<routing::Outcome> send();
  routing::Outcome outcome_of_reply(const std::string& error, std::size_t server);

  Environment& env_;
  Checker& checker_;
  RedisServers& servers_;
  const ClientTopology& topology_;
  const std::shared_ptr<CheckedCall> call_;
  routing::CallStateMachine machine_;
  routing::Step step_;
  std::shared_ptr<Request> request_;
  Result result_;
};

}  // namespace precog::simulation
