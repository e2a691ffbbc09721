#include <algorithm>
#include <catch2/catch.hpp>
#include <set>

#include "common/clock.h"
#include "tools/drill/circuit_breaker.h"
#include "tools/drill/fault_injector.h"
#include "tools/drill/threshold_model.h"
#include "tools/drill/trial.h"

namespace precog::drill {
namespace {

using enum Injection::Action;

TrialHistory run_trial(std::string_view strategy, Plan (*draw)(ScenarioRandom&)) {
  const StrategyConfig config{strategy};
  return Trial{{.draw = draw}, {&config, 1}, 1}.run().front();
}

bool any_record(const TrialHistory& history, Interval during, Responder answered_by) {
  return std::ranges::any_of(history.records, [&](const CallRecord& record) {
    return during.contains(record.call.due) && record.answered_by == answered_by;
  });
}

TEST_CASE("every strategy falls back during a freeze and returns after it") {
  const auto strategy = GENERATE(from_range(strategy_names()));
  CAPTURE(strategy);
  const TrialHistory history = run_trial(strategy, [](ScenarioRandom&) {
    return Plan{.callers = {2, 8},
                .traffic = {{CallKind::read, 200}},
                .injections = {{freeze, 100ms, 500ms}},
                .length = 1200ms};
  });
  REQUIRE(history.faults.size() == 1);
  const Interval fault = history.faults.front();
  CHECK(any_record(history, fault, Responder::fallback));
  CHECK_FALSE(any_record(history, {fault.from + 100ms, fault.to - 200ms}, Responder::shard));
  CHECK(any_record(history, {fault.to, history.length}, Responder::shard));
  CHECK_FALSE(history.fallback_arrivals.empty());
}

Plan every_kind(std::vector<std::string> server, std::vector<Injection> injections) {
  return {.callers = {1, 2},
          .traffic = {{CallKind::read, 20}, {CallKind::write, 20}, {CallKind::new_connection, 20}},
          .server = std::move(server),
          .injections = std::move(injections),
          .length = 1100ms};
}

// The kinds of call whose probes failed or hung during the one fault, which ends at 1 s or later.
std::set<CallKind> harmed_by(Plan (*draw)(ScenarioRandom&)) {
  const TrialHistory history = run_trial("plain", draw);
  REQUIRE(history.faults.size() == 1);
  // A busy machine delays the fault, and the record of a probe that was answered just before it.
  const Interval during{history.faults.front().from + 300ms, 990ms};
  REQUIRE(std::ranges::any_of(history.probes,
                              [&](const Probe& probe) { return during.contains(probe.finished); }));
  std::set<CallKind> harmed{CallKind::read, CallKind::write, CallKind::new_connection};
  for (const Probe& probe : history.probes) {
    if (probe.answered && during.contains(probe.finished)) harmed.erase(probe.kind);
  }
  return harmed;
}

TEST_CASE("the prober sees which kinds of call each fault harms") {
  CHECK(harmed_by([](ScenarioRandom&) { return every_kind({}, {{crash, 0ms, 1s}}); }).size() == 3);
  CHECK(harmed_by([](ScenarioRandom&) { return every_kind({}, {{pause_writes, 0ms, 1s}}); }) ==
        std::set{CallKind::write});
  CHECK(harmed_by([](ScenarioRandom&) {
          return every_kind({"--maxmemory", "8mb"}, {{fill, 0ms, {}, 1.5}, {release, 1s}});
        }) == std::set{CallKind::write});
  CHECK(harmed_by([](ScenarioRandom&) {
          return every_kind({"--maxclients", "30"}, {{leak, 0ms, {}, 1.5}, {release, 1s}});
        }) == std::set{CallKind::new_connection});
}

TEST_CASE("a connection never takes an abandoned call's reply for the next call's") {
  lab::RedisServer shard;
  populate(shard);
  CallerConnection connection{shard.port()};
  shard.call({"CLIENT", "PAUSE", "60000", "WRITE"});
  REQUIRE(connection.ask({.kind = CallKind::write, .key = 1}, clock_now() + 20ms) ==
          CallerConnection::Status::waiting);
  connection.send({.key = 2});
  shard.call({"CLIENT", "UNPAUSE"});
  CallerConnection::wait_for_any({&connection}, clock_now() + 20s);
  CHECK(connection.reply().text == "value:2");

  shard.call({"SET", "key:3", "value:4"});
  CHECK(connection.ask({.key = 3}, clock_now() + 20s) == CallerConnection::Status::rejected);
}

TEST_CASE("the fallback serves no more than its capacity and refuses the rest") {
  const FallbackServer fallback;
  std::deque<CallerConnection> connections;
  for (int index = 0; index < 200; ++index) connections.emplace_back(fallback.port()).send({});
  for (CallerConnection& connection : connections)
    CallerConnection::wait_for_any({&connection}, clock_now() + 20s);
  const Instant began = clock_now();
  for (CallerConnection& connection : connections)
    connection.send({.kind = CallKind::script, .key = 7});
  int answered = 0;
  for (CallerConnection& connection : connections) {
    CallerConnection::wait_for_any({&connection}, began + 20s);
    REQUIRE(connection.responder() == Responder::fallback);
    answered += connection.status() == CallerConnection::Status::answered ? 1 : 0;
  }
  CHECK(answered >= FallbackServer::slots);
  CHECK(answered < std::ssize(connections));
  CHECK(answered <= FallbackServer::slots *
                        ((clock_now() - began) / FallbackServer::service_time(CallKind::script)));
  CHECK(fallback.arrivals().size() == 2 * connections.size());
}

TEST_CASE("the rival's breaker opens on failures in a row and closes on a trial's success") {
  using enum CircuitBreaker::Admission;
  CircuitBreaker breaker{2, 10ms};
  const Instant now{1s};
  for (const bool succeeded : {false, true, false}) breaker.report(ordinary, succeeded, now);
  REQUIRE(breaker.admit(now) == ordinary);
  breaker.report(ordinary, false, now);
  breaker.report(ordinary, true, now);  // Sent before the breaker opened.
  CHECK(breaker.admit(now - 1ms) == refused);
  CHECK(breaker.admit(now + 10ms) == trial);
  CHECK(breaker.admit(now + 1h) == refused);
  breaker.report(trial, true, now + 11ms);
  CHECK(breaker.admit(now + 12ms) == ordinary);
}

TEST_CASE("the threshold model cuts at its thresholds and no sooner") {
  using namespace models;
  ThresholdModel model{20ms, 90};
  const Instant now{1s};
  model.observe(now, ConnectionStatus{ConnectionStatus::Kind::serving});
  model.observe(now, ProbePending{.age = 2ms});
  CHECK(model.verdict().state == State::ok);
  REQUIRE((model.wake_at() == now + 18ms));
  model.wake();
  CHECK(model.verdict().cuts(Scope::reads));
  model.observe(now + 1s, ProbeReply{1s});
  CHECK(model.verdict().state == State::ok);

  Info info;
  info[InfoField::max_memory] = 100;
  info[InfoField::eviction] = static_cast<int>(Eviction::none);
  for (const int used : {89, 90}) {
    info[InfoField::used_memory] = used;
    model.observe(now + 2s, info);
    CHECK(model.verdict().cuts(Scope::growth) == (used == 90));
    CHECK_FALSE(model.verdict().cuts(Scope::reads));
  }
  info[InfoField::eviction] = static_cast<int>(Eviction::all_keys);
  model.observe(now + 3s, info);
  CHECK(model.verdict().state == State::ok);
}

}  // namespace
}  // namespace precog::drill
