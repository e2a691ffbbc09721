#include <catch2/catch.hpp>

#include "tests/models/simulated_shard.h"

namespace precog::models {
namespace {

using enum ThreadState;

constexpr Duration long_enough_to_forget = std::chrono::weeks{3};

// Pauses for a random time, so that the stalls are not periodic.
void rest(SimulatedShard& shard, std::mt19937& random) { shard.run(between(random, 200ms, 600ms)); }

}  // namespace

TEST_CASE("on a quiet shard a stall is cut at the floor, and a stopped process at once") {
  const auto [state, age] =
      GENERATE(table<std::optional<ThreadState>, Duration>({{runnable, 12ms},
                                                            {sleeping, 12ms},
                                                            {disk_wait, 12ms},
                                                            {std::nullopt, 12ms},
                                                            {stopped, 1ms},
                                                            {exiting, 1ms}}));
  SimulatedShard shard;
  CHECK(shard.stall({.length = 300ms, .state = state}) == age);
  CHECK(shard.first(State::cut)->verdict.scopes == all_calls);
  CHECK(shard.verdict().state == State::ok);
}

TEST_CASE("stalls that a shard has all the time are not cut, and long ones still are") {
  std::mt19937 random{GENERATE(range(1U, 21U))};
  const auto state = GENERATE(std::optional{runnable}, std::optional<ThreadState>{});
  SimulatedShard shard;
  int needless = 0;
  for (int i = 0; i < 120; ++i) {
    const auto cut_at = shard.stall({.length = between(random, 20ms, 40ms), .state = state});
    if (cut_at && i >= 40) ++needless;
    rest(shard, random);
  }
  CHECK(needless == 0);
  CHECK(shard.stall({.length = 1s, .state = state}).value() <= 65ms);
  if (state) CHECK(shard.stall({.length = 1s, .state = stopped}) == 1ms);
  shard.run(1s);
  shard.pass_to(shard.now() + long_enough_to_forget);
  CHECK(shard.stall({.length = 1s, .state = state}) == 12ms);
}

TEST_CASE("a stall that has twice proved harmless is not cut again, however rarely it comes") {
  const Duration period = GENERATE(Duration{90s}, Duration{1h}, Duration{24h}, Duration{72h});
  const auto state =
      GENERATE(std::optional{runnable}, std::optional{sleeping}, std::optional<ThreadState>{});
  const bool restarts = GENERATE(false, true);
  CAPTURE(period / 1s, state.has_value(), restarts);
  std::mt19937 random{GENERATE(1U, 2U, 3U)};
  SimulatedShard shard{250ms};
  for (int turn = 0; turn < 27; ++turn) {
    const bool is_cut =
        shard.stall({.length = between(random, 30ms, 60ms), .state = state}).has_value();
    if (turn == 0) CHECK(is_cut);
    if (turn >= 2) CHECK_FALSE(is_cut);
    shard.run(1s);
    shard.pass_to(shard.now() + period);
    if (restarts) shard.restart_agent();
  }
  CHECK(shard.stall({.length = 1s, .state = stopped}) == 1ms);
  CHECK(shard.stall({.length = 1s, .state = disk_wait}) == 12ms);
  CHECK(shard.stall({.length = 1s, .state = state}).value() <= 100ms);
}

TEST_CASE("the same holds for a stall that takes most of the deadline, and for a freeze") {
  const auto [length, state] = GENERATE(
      table<Duration, ThreadState>({{13ms, runnable}, {200ms, runnable}, {40ms, stopped}}));
  SimulatedShard shard{250ms};
  for (int turn = 0; turn < 6; ++turn) {
    const bool is_cut = shard.stall({.length = length, .state = state}).has_value();
    if (turn >= 2) CHECK_FALSE(is_cut);
    shard.pass_to(shard.now() + 24h);
    shard.restart_agent();
  }
  CHECK(shard.stall({.length = 1s, .state = state}).value() < 250ms);
}

TEST_CASE("a harmless stall is learned even if it changes its kind after it is cut") {
  SimulatedShard shard{250ms};
  for (int turn = 0; turn < 3; ++turn) {
    for (Duration age = late_after; age < 60ms; age = next_pending_age(age)) {
      shard.feed(ProbePending{
          age, true,
          MainThread{age < 20ms ? runnable : disk_wait, std::min<Duration>(age, 20ms), 0}});
    }
    shard.feed(ProbeReply{60ms});
    shard.run(1s);
    shard.pass_to(shard.now() + 24h);
  }
  CHECK(shard.count(State::cut) == 2);
}

TEST_CASE("one harmless stall, or any number under the floor, delays no cut for long") {
  std::mt19937 random{1};
  SimulatedShard shard{250ms};
  shard.stall({.length = 150ms});
  SECTION("alone") {}
  SECTION("with short ones") {
    for (int i = 0; i < 200; ++i) shard.stall({.length = between(random, 1ms, 11ms)});
  }
  shard.pass_to(shard.now() + 10min);
  CHECK(shard.stall({.length = 1s}) == 12ms);
}

TEST_CASE("short freezes are not cut once they are regular, unless they are getting longer") {
  std::mt19937 random{1};
  SimulatedShard shard;
  const auto freeze = [&](Duration length) {
    rest(shard, random);
    return shard.stall({.length = length, .state = stopped});
  };
  SECTION("regular, among long ones") {
    int needless = 0;
    for (int i = 0; i < 40; ++i) {
      CHECK(freeze(300ms).value() <= 40ms);
      for (int j = 0; j < 3; ++j) needless += freeze(between(random, 5ms, 25ms)).has_value();
    }
    CHECK(needless <= 40);
    shard.pass_to(shard.now() + long_enough_to_forget);
    CHECK(freeze(300ms) == 1ms);
  }
  SECTION("growing") {
    for (const Duration length : {15ms, 20ms, 30ms}) freeze(length);
    CHECK(freeze(300ms) == 1ms);
  }
}

TEST_CASE("a stall is expected to last as long as the two before it, if those were alike") {
  SimulatedShard shard;
  const auto expected_after = [&](Duration earlier, Duration later) {
    shard.stall({.length = earlier});
    shard.stall({.length = later});
    shard.stall({.length = 1s});
    const Verdict cut = shard.changes().rbegin()[1].verdict;
    REQUIRE(cut.cause == "stall");
    return cut.ends_in;
  };
  CHECK_FALSE(expected_after(200ms, 300ms));
  CHECK(expected_after(240ms, 260ms) == 260ms - 12ms);
}

TEST_CASE("harmless stalls above the highest floor stop being cut once they are in the history") {
  std::mt19937 random{1};
  SimulatedShard shard;
  for (int i = 0; i < 10; ++i) {
    shard.stall({.length = 75ms});
    rest(shard, random);
  }
  CHECK_FALSE(shard.stall({.length = 75ms}));
  rest(shard, random);
  CHECK(shard.stall({.length = 1s}).value() <= 85ms);
}

TEST_CASE("long stalls do not cause short ones to be cut") {
  std::mt19937 random{GENERATE(range(1U, 6U))};
  SimulatedShard shard;
  for (int i = 0; i < 5; ++i) {
    CHECK(shard.stall({.length = 500ms}));
    rest(shard, random);
  }
  for (int i = 0; i < 2000; ++i) {
    shard.stall({.length = between(random, 1ms, 10ms)});
    shard.run(5ms);
  }
  CHECK(shard.count(State::cut) == 5);
}

TEST_CASE("a thread that waits for a CPU is given longer") {
  SimulatedShard shard;
  CHECK_FALSE(shard.stall({.length = 35ms, .cpu_share = 0}));
  CHECK(shard.stall({.length = 1s, .cpu_share = 0}).value() < SimulatedShard::deadline);
}

TEST_CASE("a delay on one socket alone is not cut while the server sleeps or serves others") {
  SimulatedShard shard;
  CHECK_FALSE(shard.stall({.length = 1s, .state = sleeping, .second_connection_silent = false}));
  CHECK_FALSE(
      shard.stall({.length = 1s, .state = std::nullopt, .second_connection_silent = false}));
  CHECK_FALSE(
      shard.stall({.length = 1s, .serves_others = true, .second_connection_silent = false}));
  CHECK(shard.stall({.length = 1s, .second_connection_silent = false}));
}

TEST_CASE("the slow log seeds the history") {
  SimulatedShard shard;
  shard.feed(LatencyReport{.is_command = true, .name = "eval", .length = 35ms, .ago = 5s});
  CHECK_FALSE(shard.stall({.length = 35ms}));
}

TEST_CASE("a stall that was cut has its cause named afterwards, for a while") {
  const auto [report, cause] = GENERATE(table<LatencyReport, std::string>({
      {{.is_command = true, .name = "keys", .length = 298ms}, "slow_command"},
      {{.name = "fork", .length = 298ms}, "fork"},
      {{.name = "aof-fsync-always", .length = 298ms}, "slow_disk"},
      {{.name = "eviction-cycle", .length = 298ms}, "eviction"},
      {{.is_command = true, .name = "get", .length = 11ms}, ""},
  }));
  SimulatedShard shard;
  shard.stall({.length = 300ms});
  shard.feed(report);
  CHECK(shard.verdict().state == State::ok);
  CHECK(shard.verdict().cause == cause);
  shard.run(6s);
  CHECK(shard.verdict().cause.empty());
}

TEST_CASE("a recurring stall is cut just ahead, until it stops recurring") {
  std::mt19937 random{GENERATE(range(1U, 41U))};
  const Duration period = between(random, 1500ms, 60s);
  const Duration jitter = between(random, 0ms, 20ms);
  SimulatedShard shard;
  const Instant start = shard.now();
  for (int turn = 1; turn <= 12; ++turn) {
    CAPTURE(period.count(), jitter.count(), turn);
    if (turn % 3 == 0) {  // Another stall, between two periodic ones.
      shard.run(between(random, period / 4, period / 2));
      shard.stall({.length = 150ms});
    }
    shard.run(start + turn * period + between(random, -jitter, jitter) - shard.now());
    if (turn >= 7) {
      REQUIRE(shard.verdict().cause == "periodic_stall");
      CHECK(shard.verdict().forecast);
      CHECK(shard.now() - shard.changes().back().at < 250ms);
    }
    shard.stall({.length = 250ms});
    CHECK(shard.verdict().state == State::ok);
  }
  const int cuts = shard.count(State::cut);
  shard.run(6 * period);
  CHECK(shard.count(State::cut) - cuts <= 2);
  CHECK(shard.verdict().state == State::ok);
}

TEST_CASE("stalls at random times, and short ones on a period, are rarely or never forecast") {
  std::mt19937 random{GENERATE(range(1U, 6U))};
  const auto forecasts = [](const SimulatedShard& shard) {
    return std::ranges::count(shard.changes(), "periodic_stall",
                              [](auto& c) { return c.verdict.cause; });
  };
  SimulatedShard irregular;
  SimulatedShard harmless;
  for (int i = 0; i < 100; ++i) {
    irregular.run(from_seconds(std::exponential_distribution{0.2}(random)));
    irregular.stall({.length = 200ms});
    harmless.run(2s);
    harmless.stall({.length = 80ms});
  }
  CHECK(forecasts(irregular) <= 4);
  CHECK(forecasts(harmless) == 0);
}

TEST_CASE("long stalls with short, uneven pauses are seldom taken for periodic") {
  int lifted_late = 0;
  for (unsigned seed = 1; seed <= 30; ++seed) {
    std::mt19937 random{seed};
    SimulatedShard shard;
    for (int i = 0; i < 10; ++i) {
      shard.run(between(random, 50ms, 250ms));
      shard.stall({.length = between(random, 600ms, 700ms)});
      lifted_late += shard.verdict().state == State::cut;
    }
  }
  CHECK(lifted_late <= 3);
}

TEST_CASE("a fork is cut ahead only if it will outlast the deadline") {
  const std::int64_t gigabytes = GENERATE(2, 20);
  SimulatedShard shard;
  shard.feed(ServerConfig{.save_rules = {{.seconds = 60, .changes = 100}}});
  shard.info[InfoField::rss] = gigabytes << 30;
  shard.info[InfoField::unsaved_changes] = 100;
  shard.info[InfoField::last_save_seconds] = 1000;
  shard.run(61040ms, [&](double t) {
    shard.info[InfoField::server_time_ms] = 1'000'000 + std::llround(t * 1000);
  });
  const Duration length = gigabytes * 12ms;
  if (length < SimulatedShard::deadline) {
    CHECK_FALSE(shard.stall({.length = length}));
    CHECK(shard.changes().empty());
  } else {
    CHECK(shard.verdict().cause == "fork");
    CHECK(shard.now() - shard.first(State::cut)->at < 100ms);
    shard.stall({.length = length});
    CHECK(shard.verdict().state == State::ok);
  }
}

TEST_CASE("an AOF rewrite is forecast from the file's growth, and given up if it does not come") {
  SimulatedShard shard;
  shard.feed(ServerConfig{.rewrite_percentage = 100, .rewrite_min_size = 1000});
  shard.info[InfoField::rss] = std::int64_t{20} << 30;
  shard.info[InfoField::aof_enabled] = 1;
  shard.info[InfoField::aof_base_size] = 1'000'000;
  const Instant due = shard.now() + 10s;
  shard.run(15s, [&](double t) { shard.info[InfoField::aof_size] = std::llround(1e6 + t * 1e5); });
  REQUIRE(shard.changes().size() == 2);
  CHECK(shard.changes()[0].verdict.cause == "fork");
  CHECK(shard.changes()[0].at <= due);
  CHECK(shard.changes()[1].at < due + 250ms);
}

}  // namespace precog::models
