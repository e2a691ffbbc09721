#include <catch2/catch.hpp>

#include "tests/models/simulated_shard.h"

namespace precog::models {
namespace {

// One server with a first-come queue, and clients that obey the verdict.
class Queue {
 public:
  Queue(unsigned seed, std::optional<ThreadState> state) : random_{seed}, state_{state} {}

  // Returns the answers within the deadline, as a share of capacity.
  double offer(double load, Duration duration) {
    const Instant start = shard.now();
    std::exponential_distribution gap{load / to_seconds(service)};
    Instant arrival = start;
    int in_time = 0;
    while (shard.now() < start + duration) {
      const Duration delay = free_at_ - shard.now();
      const Verdict obeyed = shard.verdict();
      if (delay > late_after) {
        shard.stall({.length = delay, .state = state_, .serves_others = true});
      } else {
        shard.feed(Answer{});
      }
      shard.run(2500us);
      for (; arrival < shard.now(); arrival += from_seconds(gap(random_))) {
        if (uniform(random_, 0, 1) < obeyed.fraction) continue;
        free_at_ = std::max(free_at_, arrival) + service;
        if (free_at_ - arrival <= SimulatedShard::deadline) ++in_time;
      }
    }
    return in_time * to_seconds(service) / to_seconds(duration);
  }

  SimulatedShard shard;

 private:
  static constexpr Duration service = 2ms;
  std::mt19937 random_;
  std::optional<ThreadState> state_;
  Instant free_at_{};
};

}  // namespace

TEST_CASE("overload is shed until the rest is in time, and no longer") {
  const auto state = GENERATE(std::optional{ThreadState::runnable}, std::optional<ThreadState>{});
  Queue queue{GENERATE(range(1U, 6U)), state};
  const double load = GENERATE(1.2, 1.5, 2.0);
  CAPTURE(load, state.has_value());
  CHECK(queue.offer(load, 10s) > 0.85);
  CHECK(queue.shard.verdict().cause == "overload");
  CHECK(queue.shard.verdict().fraction < 1);
  queue.offer(0.5, 2s);
  CHECK(queue.shard.verdict().state != State::cut);
}

TEST_CASE("a busy server below its capacity sheds nothing") {
  Queue queue{GENERATE(range(1U, 6U)), ThreadState::runnable};
  queue.offer(0.8, 60s);
  CHECK(queue.shard.count(State::cut) == 0);
}

TEST_CASE("reconnecting is cut too when it rises with overload, but not when it is a habit") {
  const bool habit = GENERATE(false, true);
  SimulatedShard shard;
  std::int64_t opened = 0;
  const auto reconnect = [&](int each_tick) {
    return
        [&, each_tick](double) { shard.info[Field::connections_received] = opened += each_tick; };
  };
  shard.info[Field::clients] = 200;
  shard.run(2min, reconnect(habit ? 100 : 0));
  CHECK(shard.changes().empty());
  for (int i = 0; i < 10; ++i) {
    shard.stall({.length = 98ms, .serves_others = true});
    shard.run(2ms, reconnect(100));
  }
  CHECK(shard.verdict().cause == (habit ? "overload" : "reconnect_storm"));
  CHECK(shard.verdict().scopes.has(Scope::connects) == !habit);
}

}  // namespace precog::models
