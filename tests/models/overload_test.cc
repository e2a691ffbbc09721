#include <catch2/catch.hpp>

#include "tests/models/queueing_server.h"

namespace precog::models {
namespace {

const auto with_and_without_proc =
    std::vector{std::optional{ThreadState::runnable}, std::optional<ThreadState>{}};

}  // namespace

TEST_CASE("overload is shed until the rest is in time, and no longer") {
  const auto state = GENERATE(from_range(with_and_without_proc));
  QueueingServer queue{{.seed = GENERATE(range(1U, 6U)), .state = state}};
  const double load = GENERATE(1.2, 1.5, 2.0);
  CAPTURE(load, state.has_value());
  CHECK(queue.offer({load}, 10s).goodput > 0.85);
  CHECK(queue.shard.verdict().cause == "overload");
  CHECK(queue.shard.verdict().fraction < 1);
  const auto changes = queue.shard.changes().size();
  CHECK(queue.offer({load}, 10s).goodput > 0.9);
  CHECK(queue.shard.changes().size() == changes);
  queue.offer({0.5}, 2s);
  CHECK(queue.shard.verdict().state != State::cut);
}

TEST_CASE("shedding ends soon after the load is back within capacity") {
  int lingering = 0;
  for (unsigned seed = 1; seed <= 9; ++seed) {
    QueueingServer queue{{.seed = seed}};
    queue.offer({1.5}, 2s);
    queue.offer({0.8}, 600ms);
    lingering += queue.shard.verdict().state == State::cut;
  }
  CHECK(lingering <= 2);
}

TEST_CASE("shedding ends with a spike, though clients that ignore it keep the server busy") {
  const auto state = GENERATE(from_range(with_and_without_proc));
  // Each connection adds about 1 ms to a call's wait.
  const auto [base, unevenness] =
      GENERATE(table<int, double>({{40, 0}, {80, 0}, {80, 0.3}, {130, 0.3}, {170, 0}, {210, 0}}));
  const bool base_comes_with_spike = GENERATE(false, true);
  CAPTURE(state.has_value(), base, unevenness, base_comes_with_spike);
  QueueingServer queue{{.seed = GENERATE(1U, 2U),
                        .state = state,
                        .deadline = 250ms,
                        .service = 1ms,
                        .unevenness = unevenness}};
  if (!base_comes_with_spike) queue.offer({0.02, base}, 3s);
  REQUIRE(queue.offer({0.02, base + 250}, 1500ms).shed > 0);
  const auto after = queue.offer({0.02, base}, 6s);
  CHECK(after.last_shed < 2500ms);
}

TEST_CASE("shedding ends when the obedient clients' own load fits beside the others'") {
  const double load = GENERATE(0.1, 0.3, 0.5);
  CAPTURE(load);
  QueueingServer queue{{.seed = GENERATE(range(1U, 4U)), .deadline = 250ms, .service = 1ms}};
  queue.offer({load, 60}, 2s);
  queue.offer({1.5, 60}, 2s);
  const auto overloaded = queue.offer({1.5, 60}, 8s);
  CHECK(overloaded.shed > overloaded.offered / 3);
  CHECK(overloaded.late < (overloaded.offered - overloaded.shed) / 5);
  queue.offer({load, 60}, 3s);
  const auto after = queue.offer({load, 60}, 5s);
  CHECK(after.shed == 0);
  CHECK(after.late == 0);
}

TEST_CASE("a steady queue is shed only if it is past the deadline") {
  const int connections = GENERATE(210, 230, 280);
  QueueingServer queue{{.deadline = 250ms, .service = 1ms}};
  queue.offer({0.02, connections}, 4s);
  const auto steady = queue.offer({0.02, connections}, 10s);
  CHECK((steady.shed > 0) == (connections > 250));
}

TEST_CASE("the even waits of a long queue are not taken for a periodic stall") {
  QueueingServer queue{{.state = std::nullopt, .deadline = 250ms, .service = 1ms}};
  queue.offer({0.001, 400}, 10s);
  queue.offer({0.001, 0}, 3s);
  CHECK(std::ranges::count(queue.shard.changes(), "periodic_stall",
                           [](auto& c) { return c.verdict.cause; }) == 0);
}

TEST_CASE("a busy server below its capacity sheds nothing") {
  QueueingServer queue{{.seed = GENERATE(range(1U, 6U))}};
  queue.offer({0.8}, 60s);
  CHECK(queue.shard.count(State::cut) == 0);
}

TEST_CASE("shedding goes on beside a write pause, and ends when the agent is locked out") {
  QueueingServer queue{{}};
  queue.offer({1.5}, 1s);
  const Verdict& verdict = queue.shard.verdict();
  REQUIRE(verdict.cause == "overload");
  const double fraction = verdict.fraction;
  queue.shard.feed(WriteProbeResult::paused);
  CHECK(verdict.cause == "write_pause");
  CHECK(verdict.other_cuts == std::vector<OtherCut>{{{Scope::reads}, fraction, "overload"}});
  queue.shard.feed(WriteProbeResult::unavailable);
  queue.shard.feed(ConnectionStatus{ConnectionStatus::Kind::full});
  CHECK(verdict.scopes == Scopes{Scope::connects});
  CHECK(verdict.other_cuts.empty());
}

TEST_CASE("shedding does not hide a whole cut of growth") {
  QueueingServer queue{{}};
  queue.offer({1.5}, 1s);
  queue.shard.feed(WriteProbeResult::out_of_memory);
  const Verdict& verdict = queue.shard.verdict();
  CHECK(verdict.cause == "overload");
  CHECK(verdict.scopes == all_calls);
  CHECK(verdict.fraction < 1);
  CHECK(verdict.other_cuts == std::vector<OtherCut>{{{Scope::growth}, 1, "memory"}});
}

TEST_CASE("reconnecting is cut too when it rises with overload, but not when it is usual") {
  const bool is_usual = GENERATE(false, true);
  SimulatedShard shard;
  std::int64_t opened = 0;
  const auto reconnect = [&](int each_tick) {
    return [&, each_tick](double) {
      shard.info[InfoField::connections_received] = opened += each_tick;
    };
  };
  shard.info[InfoField::clients] = 200;
  shard.run(2min, reconnect(is_usual ? 100 : 0));
  CHECK(shard.changes().empty());
  for (int i = 0; i < 10; ++i) {
    shard.stall({.length = 110ms, .serves_others = true});
    shard.run(2ms, reconnect(100));
  }
  CHECK(shard.verdict().cause == (is_usual ? "overload" : "reconnect_storm"));
  CHECK(shard.verdict().scopes.has(Scope::connects) == !is_usual);
}

}  // namespace precog::models
