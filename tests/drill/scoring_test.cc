#include "tools/drill/scoring.h"

#include <catch2/catch.hpp>

namespace precog::drill {
namespace {

// Three seconds, in which the shard is silent from the first to the second.
TrialHistory one_stall() {
  TrialHistory history{.length = 3s, .faults = {{1s, 2s}}};
  for (Duration at{}; at <= history.length; at += 5ms) {
    if (at <= 1s || at >= 2s) history.probes.push_back({CallKind::read, at, true});
  }
  return history;
}

CallRecord served(Duration due, Duration latency = 100us, CallKind kind = CallKind::read) {
  return {.call = {due, kind}, .answered_by = Responder::shard, .latency = latency};
}

CallRecord rerouted(Duration due, Duration after = {}, CallKind kind = CallKind::read) {
  return {.call = {due, kind},
          .answered_by = Responder::fallback,
          .latency = after + 4ms,
          .diverted = due + after};
}

CallRecord refused(Duration due, CallKind kind) { return {.call = {due, kind}, .diverted = due}; }

TEST_CASE("a late answer and a fast error are both bad") {
  TrialHistory history = one_stall();
  history.records = {served(0s, deadline), served(10ms, deadline + 1us),
                     refused(20ms, CallKind::read)};
  CHECK(score(history).bad() == 2);

  history.records = {refused(20ms, CallKind::read)};
  CHECK(score(history).p999_ms() == 100);
}

TEST_CASE("waiting is wasted only beyond a healthy round trip to whoever answered") {
  CHECK(wasted_wait(served(0s, 900us)) == 0ms);
  CHECK(wasted_wait(served(0s, 31ms)) == 30ms);
  CHECK(wasted_wait(served(0s, 31ms, CallKind::script)) == 28ms);
  CHECK(wasted_wait(rerouted(0s)) == 0ms);
  CHECK(wasted_wait(rerouted(0s, 21ms)) == 20ms);
  CHECK(wasted_wait({.latency = deadline}) == 99ms);
}

TEST_CASE("a diversion is needless when a probe was answered within that call's deadline") {
  TrialHistory history = one_stall();
  history.records = {rerouted(500ms),  rerouted(1500ms), rerouted(1899ms),
                     rerouted(1901ms), served(2100ms),   rerouted(2200ms)};
  const ScenarioResult result = score(history);
  CHECK(result.needless() == 3);
  CHECK(result.needless_outside_faults() == 2);
}

TEST_CASE("each kind of call is scored by its own kind of probe") {
  TrialHistory history{.length = 1s,
                       .probes = {{CallKind::read, 11ms, true}, {CallKind::write, 12ms, false}}};
  history.records = {refused(10ms, CallKind::write)};
  CHECK(score(history).needless() == 0);
  history.records = {rerouted(10ms)};
  CHECK(score(history).needless() == 1);
}

TEST_CASE("under overload only diversions beyond the excess are needless") {
  const auto [diverted, needless, share] =
      GENERATE(table<int, int, double>({{50, 0, 1.0}, {80, 30, 0.7}}));
  TrialHistory history{.length = 1s, .faults = {{0s, 1s}}, .overload = Overload{{0s, 1s}, 100}};
  for (int index = 0; index < 150; ++index) {
    const Duration due = index * 6ms;
    history.probes.push_back({CallKind::read, due + 1ms, true});
    history.records.push_back(index < diverted ? rerouted(due, {}, CallKind::script)
                                               : served(due, 3ms, CallKind::script));
  }
  const ScenarioResult result = score(history);
  CHECK(result.needless() == needless);
  CHECK(result.capacity_share() == Approx(share));
}

TEST_CASE("reaction is negative only for diversion that lasts into the fault") {
  TrialHistory history = one_stall();
  history.records = {rerouted(900ms), served(950ms), rerouted(1002ms, 20ms), rerouted(1010ms, 5ms)};
  CHECK(score(history).reaction_ms() == 15);
  history.records = {served(900ms), rerouted(950ms), served(960ms, 1ms, CallKind::write),
                     rerouted(1002ms)};
  CHECK(score(history).reaction_ms() == -50);
  history.records = {rerouted(950ms), served(1500ms, 500ms), rerouted(2500ms)};
  CHECK_FALSE(score(history).has_reaction_ms());
}

TEST_CASE("recovery lasts until the shard serves everything for a while") {
  TrialHistory history = one_stall();
  history.records = {rerouted(1990ms), served(2010ms), rerouted(2080ms),
                     rerouted(2170ms), served(2200ms), rerouted(2900ms)};
  CHECK(score(history).recovery_ms() == 170);
}

TEST_CASE(
    "a warning or cut that cleared before the fault gives no lead, and verdicts score no call") {
  TrialHistory history = one_stall();
  history.records = {rerouted(150ms)};
  history.verdicts = {{100ms, {.state = State::cut}}, {200ms, {.state = State::warn}},
                      {300ms, {.state = State::ok}},  {600ms, {.state = State::warn}},
                      {900ms, {.state = State::cut}}, {2s, {.state = State::ok}}};
  const ScenarioResult result = score(history);
  CHECK(result.warned_ms() == -400);
  CHECK(result.cut_ms() == -100);
  CHECK(result.cuts() == 2);
  CHECK(result.needless() == 1);
}

TEST_CASE("peak fallback load is that of the busiest 100 ms") {
  const TrialHistory history{.length = 1s,
                             .fallback_arrivals = {0ms, 190ms, 199ms, 201ms, 280ms, 500ms}};
  CHECK(score(history).peak_fallback_rps() == 40);
}

TEST_CASE("repeats give the median and range of those that have the figure") {
  std::vector<ScenarioResult> repeats(3);
  repeats[0].set_bad(9);
  repeats[1].set_bad(1);
  repeats[2].set_bad(2);
  repeats[2].set_reaction_ms(-5);
  const ScenarioResult summary = summarise(repeats);
  CHECK(summary.bad() == 2);
  CHECK(summary.lowest().bad() == 1);
  CHECK(summary.highest().bad() == 9);
  CHECK(summary.reaction_ms() == -5);
  CHECK_FALSE(summary.has_recovery_ms());
}

}  // namespace
}  // namespace precog::drill
