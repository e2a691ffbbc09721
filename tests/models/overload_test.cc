#include <catch2/catch.hpp>
#include <utility>

#include "tests/models/simulated_shard.h"

namespace precog::models {
namespace {

// A server that, like Redis, takes all the calls that are waiting and answers them together when it
// has run the last. Its clients obey the verdict, which reaches them every 20 ms.
class QueueingServer {
 public:
  QueueingServer(unsigned seed, std::optional<ThreadState> state) : random_{seed}, state_{state} {}

  // Returns the answers within the deadline, as a share of capacity.
  double offer(double load, Duration duration) {
    std::poisson_distribution arrivals{load * to_seconds(step) / to_seconds(service)};
    in_time_ = 0;
    for (Duration elapsed{}; elapsed < duration; elapsed += step) {
      shard.run(step);
      if (elapsed % 20ms == 0ms) fraction_ = shard.verdict().fraction;
      if (elapsed % 5ms == 0ms && !probe_sent_) probe_sent_ = shard.now();
      for (int count = arrivals(random_); count > 0; --count) {
        if (uniform(random_, 0, 1) >= fraction_) waiting_.push_back(shard.now());
      }
      if (shard.now() >= batch_ends_) next_batch();
      if (probe_sent_) report_pending(shard.now() - *probe_sent_);
    }
    return in_time_ * to_seconds(service) / to_seconds(duration);
  }

  SimulatedShard shard;

 private:
  static constexpr Duration step = 1ms;
  static constexpr Duration service = 2ms;

  void next_batch() {
    for (const Instant sent : batch_) in_time_ += shard.now() - sent <= SimulatedShard::deadline;
    batch_ = std::exchange(waiting_, {});
    batch_ends_ = shard.now() + service * std::ssize(batch_);
    if (probe_sent_ && (probe_in_batch_ || batch_.empty())) {
      shard.feed(ProbeReply{shard.now() - *std::exchange(probe_sent_, std::nullopt)});
      next_age_ = late_after;
    }
    probe_in_batch_ = probe_sent_.has_value();
  }

  void report_pending(Duration age) {
    if (age < next_age_) return;
    next_age_ = next_pending_age(age);
    ProbePending pending{.age = age, .second_connection_silent = age >= 6ms};
    if (state_) pending.thread = {.state = *state_, .cpu_time = age, .io_calls = age / service};
    shard.feed(pending);
  }

  std::mt19937 random_;
  std::optional<ThreadState> state_;
  double fraction_ = 0;
  std::vector<Instant> waiting_;
  std::vector<Instant> batch_;
  Instant batch_ends_{};
  int in_time_ = 0;
  std::optional<Instant> probe_sent_;
  bool probe_in_batch_ = false;
  Duration next_age_ = late_after;
};

}  // namespace

TEST_CASE("overload is shed until the rest is in time, and no longer") {
  const auto state = GENERATE(std::optional{ThreadState::runnable}, std::optional<ThreadState>{});
  QueueingServer queue{GENERATE(range(1U, 6U)), state};
  const double load = GENERATE(1.2, 1.5, 2.0);
  CAPTURE(load, state.has_value());
  CHECK(queue.offer(load, 10s) > 0.85);
  CHECK(queue.shard.verdict().cause == "overload");
  CHECK(queue.shard.verdict().fraction < 1);
  const auto changes = queue.shard.changes().size();
  CHECK(queue.offer(load, 10s) > 0.9);
  CHECK(queue.shard.changes().size() == changes);
  queue.offer(0.5, 2s);
  CHECK(queue.shard.verdict().state != State::cut);
}

TEST_CASE("shedding ends soon after the load is back within capacity") {
  int lingering = 0;
  for (unsigned seed = 1; seed <= 9; ++seed) {
    QueueingServer queue{seed, ThreadState::runnable};
    queue.offer(1.5, 2s);
    queue.offer(0.8, 600ms);
    lingering += queue.shard.verdict().state == State::cut;
  }
  CHECK(lingering <= 2);
}

TEST_CASE("a busy server below its capacity sheds nothing") {
  QueueingServer queue{GENERATE(range(1U, 6U)), ThreadState::runnable};
  queue.offer(0.8, 60s);
  CHECK(queue.shard.count(State::cut) == 0);
}

TEST_CASE("shedding gives way to a write pause, and ends when the agent is locked out") {
  QueueingServer queue{1, ThreadState::runnable};
  queue.offer(1.5, 1s);
  REQUIRE(queue.shard.verdict().cause == "overload");
  queue.shard.feed(WriteProbeResult::paused);
  CHECK(queue.shard.verdict().cause == "write_pause");
  queue.shard.feed(WriteProbeResult::unavailable);
  queue.shard.feed(ConnectionStatus{ConnectionStatus::Kind::full});
  CHECK(queue.shard.verdict().scopes == Scopes{Scope::connects});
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
    shard.stall({.length = 98ms, .serves_others = true});
    shard.run(2ms, reconnect(100));
  }
  CHECK(shard.verdict().cause == (is_usual ? "overload" : "reconnect_storm"));
  CHECK(shard.verdict().scopes.has(Scope::connects) == !is_usual);
}

}  // namespace precog::models
