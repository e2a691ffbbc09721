#include <algorithm>
#include <catch2/catch.hpp>
#include <set>

#include "common/clock.h"
#include "tools/drill/breaker.h"
#include "tools/drill/injector.h"
#include "tools/drill/threshold_model.h"
#include "tools/drill/trial.h"

namespace precog::drill {
namespace {

using enum Event::Action;

History play(std::string_view arm, Plan (*draw)(Dice&)) {
  const StrategyConfig entrant{arm};
  return Trial{{.draw = draw}, {&entrant, 1}, 1}.run().front();
}

bool any_record(const History& history, Interval during, Source source) {
  return std::ranges::any_of(history.records, [&](const Record& record) {
    return during.contains(record.call.due) && record.source == source;
  });
}

TEST_CASE("every arm falls back during a freeze and returns after it") {
  const auto arm = GENERATE(from_range(arm_names()));
  CAPTURE(arm);
  const History history = play(arm, [](Dice&) {
    return Plan{.callers = {2, 8},
                .traffic = {{Kind::read, 200}},
                .events = {{freeze, 100ms, 500ms}},
                .length = 1200ms};
  });
  REQUIRE(history.faults.size() == 1);
  const Interval fault = history.faults.front();
  CHECK(any_record(history, fault, Source::fallback));
  CHECK_FALSE(any_record(history, {fault.from + 100ms, fault.to - 200ms}, Source::shard));
  CHECK(any_record(history, {fault.to, history.length}, Source::shard));
  CHECK_FALSE(history.fallback_arrivals.empty());
}

Plan every_kind(std::vector<std::string> server, std::vector<Event> events) {
  return {.callers = {1, 2},
          .traffic = {{Kind::read, 20}, {Kind::write, 20}, {Kind::visit, 20}},
          .server = std::move(server),
          .events = std::move(events),
          .length = 700ms};
}

// The kinds of call that the shard served at no time in the later part of the one fault.
std::set<Kind> harmed_by(Plan (*draw)(Dice&)) {
  const History history = play("plain", draw);
  REQUIRE(history.faults.size() == 1);
  std::set<Kind> harmed{Kind::read, Kind::write, Kind::visit};
  for (const Probe& probe : history.probes) {
    if (probe.answered && Interval{300ms, 590ms}.contains(probe.finished)) harmed.erase(probe.kind);
  }
  return harmed;
}

TEST_CASE("the observer sees which kinds of call each fault harms") {
  CHECK(harmed_by([](Dice&) { return every_kind({}, {{crash, 0ms, 600ms}}); }).size() == 3);
  CHECK(harmed_by([](Dice&) { return every_kind({}, {{pause_writes, 0ms, 600ms}}); }) ==
        std::set{Kind::write});
  CHECK(harmed_by([](Dice&) {
          return every_kind({"--maxmemory", "8mb"}, {{fill, 0ms, {}, 1.5}, {release, 600ms}});
        }) == std::set{Kind::write});
  CHECK(harmed_by([](Dice&) {
          return every_kind({"--maxclients", "30"}, {{leak, 0ms, {}, 1.5}, {release, 600ms}});
        }) == std::set{Kind::visit});
}

TEST_CASE("a link never takes an abandoned call's reply for the next call's") {
  lab::RedisServer shard;
  populate(shard);
  CallerConnection link{shard.port()};
  shard.call({"CLIENT", "PAUSE", "60000", "WRITE"});
  REQUIRE(link.ask({.kind = Kind::write, .key = 1}, clock_now() + 20ms) ==
          CallerConnection::Status::waiting);
  link.send({.key = 2});
  shard.call({"CLIENT", "UNPAUSE"});
  CallerConnection::wait_for_any({&link}, clock_now() + 20s);
  CHECK(link.reply().text == "value:2");

  shard.call({"SET", "key:3", "value:4"});
  CHECK(link.ask({.key = 3}, clock_now() + 20s) == CallerConnection::Status::rejected);
}

TEST_CASE("the fallback serves no more than its capacity and refuses the rest") {
  const Fallback fallback;
  std::deque<CallerConnection> links;
  for (int index = 0; index < 200; ++index) links.emplace_back(fallback.port()).send({});
  for (CallerConnection& link : links) CallerConnection::wait_for_any({&link}, clock_now() + 20s);
  const Instant began = clock_now();
  for (CallerConnection& link : links) link.send({.kind = Kind::script, .key = 7});
  int answered = 0;
  for (CallerConnection& link : links) {
    CallerConnection::wait_for_any({&link}, began + 20s);
    REQUIRE(link.replier() == Source::fallback);
    answered += link.status() == CallerConnection::Status::answered ? 1 : 0;
  }
  CHECK(answered >= Fallback::slots);
  CHECK(answered < std::ssize(links));
  CHECK(answered <=
        Fallback::slots * ((clock_now() - began) / Fallback::service_time(Kind::script)));
  CHECK(fallback.arrivals().size() == 2 * links.size());
}

TEST_CASE("the rival's breaker opens on failures in a row and closes on a trial's success") {
  using enum Breaker::Pass;
  Breaker breaker{2, 10ms};
  const Instant now{1s};
  for (const bool succeeded : {false, true, false}) breaker.report(ordinary, succeeded, now);
  REQUIRE(breaker.admit(now) == ordinary);
  breaker.report(ordinary, false, now);
  breaker.report(ordinary, true, now);  // A straggler.
  CHECK(breaker.admit(now - 1ms) == refused);
  CHECK(breaker.admit(now + 10ms) == trial);
  CHECK(breaker.admit(now + 1h) == refused);
  breaker.report(trial, true, now + 11ms);
  CHECK(breaker.admit(now + 12ms) == ordinary);
}

TEST_CASE("the static judge cuts at its thresholds and no sooner") {
  using namespace models;
  ThresholdModel judge{20ms, 90};
  const Instant now{1s};
  judge.observe(now, ConnectionStatus{ConnectionStatus::Kind::serving});
  judge.observe(now, ProbePending{.age = 2ms});
  CHECK(judge.verdict().state == State::ok);
  REQUIRE((judge.wake_at() == now + 18ms));
  judge.wake();
  CHECK(judge.verdict().cuts(Scope::reads));
  judge.observe(now + 1s, ProbeReply{1s});
  CHECK(judge.verdict().state == State::ok);

  Info info;
  info[Field::max_memory] = 100;
  info[Field::eviction] = static_cast<int>(Eviction::none);
  for (const int used : {89, 90}) {
    info[Field::used_memory] = used;
    judge.observe(now + 2s, info);
    CHECK(judge.verdict().cuts(Scope::growth) == (used == 90));
    CHECK_FALSE(judge.verdict().cuts(Scope::reads));
  }
  info[Field::eviction] = static_cast<int>(Eviction::all_keys);
  judge.observe(now + 3s, info);
  CHECK(judge.verdict().state == State::ok);
}

}  // namespace
}  // namespace precog::drill
