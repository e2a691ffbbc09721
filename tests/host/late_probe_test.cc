#include <catch2/catch.hpp>
#include <random>

#include "models/engine.h"

// The server's I/O counts are missing in all of these, as under I/O threads or for another user.
namespace precog::models {
namespace {

class ShardWithoutCounts {
 public:
  static constexpr Duration deadline = 250ms;

  // With no CPU share, /proc is missing altogether.
  explicit ShardWithoutCounts(std::optional<double> cpu_share) : cpu_share_{cpu_share} {
    engine_.observe(now_, ConnectionStatus{ConnectionStatus::Kind::serving});
  }

  // One late probe. Returns the age at which it was cut as a stall, if it was.
  std::optional<Duration> wait(Duration length, ThreadState state = ThreadState::runnable) {
    std::optional<Duration> cut_at;
    for (Duration age = late_after; age < length; age = next_pending_age(age)) {
      ProbePending pending{.age = age, .second_connection_silent = age >= 6ms};
      if (cpu_share_) pending.thread = {.state = state, .cpu_time = scaled(age, *cpu_share_)};
      engine_.observe(now_ + age, pending);
      if (!cut_at && verdict().state == State::cut && verdict().cause == "stall") cut_at = age;
    }
    now_ += length;
    engine_.observe(now_, ProbeReply{length});
    return cut_at;
  }

  void answer_on_time(Duration duration) {
    engine_.observe(now_, ProbeReply{});
    for (const Instant end = now_ + duration; now_ < end;) {
      now_ += tick_interval;
      engine_.observe(now_, Tick{.answered = true});
    }
  }

  // Each wait is `growth` times the last, up to `top`. Returns how many were cut as stalls.
  int build_queue(double growth, Duration top) {
    int cuts = 0;
    for (Duration length = 3ms; length < top; length = scaled(length, growth)) {
      cuts += wait(length) ? 1 : 0;
    }
    return cuts;
  }

  // Each probe waits for one to two batches. Returns how many were cut as stalls.
  int keep_queue(Duration batch, unsigned seed, ThreadState state = ThreadState::runnable) {
    std::mt19937 random{seed};
    int cuts = 0;
    for (int probe = 0; probe < 40; ++probe) {
      cuts += wait(scaled(batch, std::uniform_real_distribution{1.0, 2.0}(random)), state) ? 1 : 0;
    }
    return cuts;
  }

  const Verdict& verdict() const { return engine_.verdict(); }

 private:
  std::optional<double> cpu_share_;
  Engine engine_{deadline, Parameters{}};
  Instant now_{24h};
};

}  // namespace

TEST_CASE("a queue that builds up is shed in part, and never cut as a stall") {
  ShardWithoutCounts shard{GENERATE(as<std::optional<double>>{}, 1.0, 0.2, std::nullopt)};
  CHECK(shard.build_queue(GENERATE(1.2, 2.0, 4.0), 240ms) == 0);
  CHECK(shard.keep_queue(220ms, GENERATE(1U, 2U, 3U)) == 0);
  CHECK(shard.verdict().cause == "overload");
  CHECK(shard.verdict().fraction < 1);
}

TEST_CASE("a queue that comes all at once is taken for a stall only until its first answer") {
  ShardWithoutCounts shard{GENERATE(as<std::optional<double>>{}, 1.0, 0.2, std::nullopt)};
  const Duration batch = GENERATE(30ms, 90ms, 220ms);
  shard.wait(batch);
  CHECK(shard.keep_queue(batch, GENERATE(1U, 2U, 3U)) == 0);
}

TEST_CASE("a queue at an I/O thread is shed too, though the main thread sleeps") {
  ShardWithoutCounts shard{0.0};
  shard.wait(220ms, ThreadState::sleeping);
  CHECK(shard.keep_queue(220ms, GENERATE(1U, 2U, 3U), ThreadState::sleeping) == 0);
  CHECK(shard.verdict().cause == "overload");
}

TEST_CASE("a queue is remembered across a brief wait for a disk") {
  ShardWithoutCounts shard{1.0};
  shard.build_queue(2, 100ms);
  shard.wait(3ms, ThreadState::disk_wait);
  CHECK(shard.keep_queue(90ms, 1) == 0);
}

TEST_CASE("a long stall is no queue, so one that follows it is cut at once too") {
  ShardWithoutCounts shard{1.0};
  CHECK(shard.wait(1s).has_value());
  CHECK(shard.wait(1s).value_or(1s) <= 14ms);
}

TEST_CASE("a stall is cut at once, also on a shard that has had a queue") {
  ShardWithoutCounts shard{GENERATE(as<std::optional<double>>{}, 1.0, std::nullopt)};
  SECTION("never") {}
  SECTION("just before") {
    shard.build_queue(2, 240ms);
    shard.keep_queue(120ms, 1);
    shard.answer_on_time(3s);
  }
  SECTION("of a few milliseconds, all the time") { shard.keep_queue(2ms, 1); }
  CHECK(shard.wait(1s).value_or(1s) <= 14ms);
}

TEST_CASE("a late probe puts off the cut of a stall by at most six times its wait") {
  ShardWithoutCounts shard{1.0};
  shard.wait(5ms);
  CHECK(shard.wait(1s).value_or(1s) == 30ms);
}

TEST_CASE("a stall within a steady queue is cut once the queue cannot explain it") {
  ShardWithoutCounts shard{1.0};
  shard.build_queue(2, 30ms);
  shard.keep_queue(20ms, GENERATE(1U, 2U, 3U));
  CHECK(shard.wait(1s).value_or(1s) < ShardWithoutCounts::deadline / 2);
}

TEST_CASE("a thread that does not run is serving no queue, even during an overload") {
  ShardWithoutCounts shard{1.0};
  shard.build_queue(2, 240ms);
  shard.keep_queue(220ms, 1);
  REQUIRE(shard.verdict().cause == "overload");
  const auto state = GENERATE(ThreadState::sleeping, ThreadState::disk_wait, ThreadState::stopped);
  CHECK(shard.wait(1s, state).value_or(1s) <= 14ms);
}

}  // namespace precog::models
