#include "tools/drill/figures.h"

#include <catch2/catch.hpp>

#include "tools/drill/scenario.h"

namespace precog::drill {
namespace {

// Three seconds, in which the shard is silent from the first to the second.
History one_stall() {
  History history{.length = 3s, .faults = {{1s, 2s}}};
  for (Duration at{}; at <= history.length; at += 5ms) {
    if (at <= 1s || at >= 2s) history.probes.push_back({Kind::read, at, true});
  }
  return history;
}

Record served(Duration due, Duration latency = 100us, Kind kind = Kind::read) {
  return {.call = {due, kind}, .source = Source::shard, .latency = latency};
}

Record rerouted(Duration due, Duration after = {}, Kind kind = Kind::read) {
  return {.call = {due, kind},
          .source = Source::fallback,
          .latency = after + 4ms,
          .diverted = due + after};
}

Record refused(Duration due, Kind kind) { return {.call = {due, kind}, .diverted = due}; }

TEST_CASE("a late answer and a fast error are both bad") {
  History history = one_stall();
  history.records = {served(0s, deadline), served(10ms, deadline + 1us), refused(20ms, Kind::read)};
  CHECK(score(history).bad() == 2);

  history.records = {refused(20ms, Kind::read)};
  CHECK(score(history).p999_ms() == 100);
}

TEST_CASE("waiting is wasted only beyond a healthy round trip to whoever answered") {
  CHECK(wasted_wait(served(0s, 900us)) == 0ms);
  CHECK(wasted_wait(served(0s, 31ms)) == 30ms);
  CHECK(wasted_wait(served(0s, 31ms, Kind::script)) == 28ms);
  CHECK(wasted_wait(rerouted(0s)) == 0ms);
  CHECK(wasted_wait(rerouted(0s, 21ms)) == 20ms);
  CHECK(wasted_wait({.latency = deadline}) == 99ms);
}

TEST_CASE("a diversion is needless when the observer was answered within that call's deadline") {
  History history = one_stall();
  history.records = {rerouted(500ms),  rerouted(1500ms), rerouted(1899ms),
                     rerouted(1901ms), served(2100ms),   rerouted(2200ms)};
  const Result result = score(history);
  CHECK(result.needless() == 3);
  CHECK(result.needless_outside_faults() == 2);
}

TEST_CASE("each kind of call is judged by its own probe") {
  History history{.length = 1s, .probes = {{Kind::read, 11ms, true}, {Kind::write, 12ms, false}}};
  history.records = {refused(10ms, Kind::write)};
  CHECK(score(history).needless() == 0);
  history.records = {rerouted(10ms)};
  CHECK(score(history).needless() == 1);
}

TEST_CASE("under overload only diversions beyond the excess are needless") {
  const auto [diverted, needless, share] =
      GENERATE(table<int, int, double>({{50, 0, 1.0}, {80, 30, 0.7}}));
  History history{.length = 1s, .faults = {{0s, 1s}}, .overload = Overload{{0s, 1s}, 100}};
  for (int index = 0; index < 150; ++index) {
    const Duration due = index * 6ms;
    history.probes.push_back({Kind::read, due + 1ms, true});
    history.records.push_back(index < diverted ? rerouted(due, {}, Kind::script)
                                               : served(due, 3ms, Kind::script));
  }
  const Result result = score(history);
  CHECK(result.needless() == needless);
  CHECK(result.capacity_share() == Approx(share));
}

TEST_CASE("reaction is negative only for diversion that lasts into the fault") {
  History history = one_stall();
  history.records = {rerouted(900ms), served(950ms), rerouted(1002ms, 20ms), rerouted(1010ms, 5ms)};
  CHECK(score(history).reaction_ms() == 15);
  history.records = {served(900ms), rerouted(950ms), served(960ms, 1ms, Kind::write),
                     rerouted(1002ms)};
  CHECK(score(history).reaction_ms() == -50);
  history.records = {rerouted(950ms), served(1500ms, 500ms), rerouted(2500ms)};
  CHECK_FALSE(score(history).has_reaction_ms());
}

TEST_CASE("recovery lasts until the shard serves everything for a while") {
  History history = one_stall();
  history.records = {rerouted(1990ms), served(2010ms), rerouted(2080ms),
                     rerouted(2170ms), served(2200ms), rerouted(2900ms)};
  CHECK(score(history).recovery_ms() == 170);
}

TEST_CASE("an alarm that cleared before the fault earns no lead and verdicts judge no call") {
  History history = one_stall();
  history.records = {rerouted(150ms)};
  history.announcements = {{100ms, {.state = State::cut}}, {200ms, {.state = State::warn}},
                           {300ms, {.state = State::ok}},  {600ms, {.state = State::warn}},
                           {900ms, {.state = State::cut}}, {2s, {.state = State::ok}}};
  const Result result = score(history);
  CHECK(result.warned_ms() == -400);
  CHECK(result.cut_ms() == -100);
  CHECK(result.cuts() == 2);
  CHECK(result.needless() == 1);
}

TEST_CASE("peak fallback load is that of the busiest 100 ms") {
  const History history{.length = 1s,
                        .fallback_arrivals = {0ms, 190ms, 199ms, 201ms, 280ms, 500ms}};
  CHECK(score(history).peak_fallback_rps() == 40);
}

TEST_CASE("repeats give the median and range of those that have the figure") {
  std::vector<Result> repeats(3);
  repeats[0].set_bad(9);
  repeats[1].set_bad(1);
  repeats[2].set_bad(2);
  repeats[2].set_reaction_ms(-5);
  const Result summary = summarise(repeats);
  CHECK(summary.bad() == 2);
  CHECK(summary.lowest().bad() == 1);
  CHECK(summary.highest().bad() == 9);
  CHECK(summary.reaction_ms() == -5);
  CHECK_FALSE(summary.has_recovery_ms());
}

TEST_CASE("every plan is in order and follows its seed") {
  const auto due_times = [](const Scenario& scenario, std::uint32_t seed) {
    Dice dice{seed};
    const Plan plan = scenario.draw(dice);
    Duration free_from{};
    for (const Event& event : plan.events) {
      REQUIRE(event.at >= free_from);
      REQUIRE((!scenario.harmless() || event.length < deadline / 2));
      free_from = event.at + event.length;
    }
    REQUIRE(free_from <= plan.length);
    std::vector<Duration> times;
    const auto clients = draw_calls(plan, 500, dice);
    for (const Call& call : clients.front()) times.push_back(call.due);
    return times;
  };
  for (const Scenario& scenario : scenarios()) {
    CAPTURE(scenario.name);
    const auto first = due_times(scenario, 0);
    CHECK((due_times(scenario, 0) == first));
    CHECK((due_times(scenario, 1) != first));
  }
}

}  // namespace
}  // namespace precog::drill
