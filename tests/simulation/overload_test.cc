// A real engine and real gates, when the callers that obey are themselves the overload.
#include <catch2/catch.hpp>
#include <deque>

#include "routing/shard_policy.h"
#include "tests/simulation/sampler.h"

namespace precog::simulation {

TEST_CASE("callers that test a partial cut still let it keep an overloaded server in time") {
  constexpr int overload = 2;
  const std::size_t callers = GENERATE(1, 20);
  struct SentCall {
    routing::ShardPolicy* policy;
    Permit permit;
    Instant ends_at;
    bool in_time;
  };
  Environment env{1};
  SimulatedServer& server = env.servers.front();
  std::deque<routing::ShardPolicy> policies;
  while (policies.size() < callers)
    policies.emplace_back(GateOptions{.breaker = {.enabled = false}}, env.rng.seed());
  Sampler sampler{env, server, 1, [&](const Verdict& verdict) {
                    for (auto& policy : policies) policy.follow(verdict, env.now);
                  }};
  std::deque<SentCall> sent;
  std::array<int, 2> ended{};  // Late, and in time.

  // The server takes one step for each call.
  constexpr Duration settling = 2s;
  constexpr Duration measured = 10s;
  while (env.now < Environment::start + settling + measured) {
    env.advance();
    server.queue_wait = std::max<Duration>(server.queue_wait - step, 0us);
    sampler.advance();
    for (; !sent.empty() && sent.front().ends_at <= env.now; sent.pop_front()) {
      const SentCall& call = sent.front();
      call.policy->record(call.permit, call.in_time ? Attempt::answered : Attempt::unanswered,
                          env.now);
      if (env.now > Environment::start + settling) ++ended[call.in_time ? 1 : 0];
    }
    for (int call = 0; call < overload; ++call) {
      routing::ShardPolicy& policy = policies[env.rng.below(callers)];
      Hold hold;
      const Permit permit = policy.admit({}, env.now + deadline, hold, env.now);
      if (!permit) continue;
      server.queue_wait += step;
      sent.emplace_back(&policy, permit, env.now + std::min<Duration>(server.queue_wait, deadline),
                        server.queue_wait < deadline);
    }
  }
  CAPTURE(callers, ended);
  CHECK(ended[1] > 0.9 * (measured / step));
}

}  // namespace precog::simulation
