#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <map>

#include "tests/models/simulated_shard.h"

namespace precog::models {
namespace {

using Kind = ConnectionStatus::Kind;

struct ReplicaShard : SimulatedShard {
  ReplicaShard() {
    info[InfoField::is_replica] = info[InfoField::link_up] = info[InfoField::replication_id] = 1;
    info[InfoField::replication_offset] = 100;
    info[InfoField::keys] = 1000;
    run(1s);
  }
  const Replica& replica() const { return verdict().replica.value(); }
};

Sample any_sample() {
  const auto amount = [] {
    return *rc::gen::inRange<std::int64_t>(0, std::int64_t{1} << *rc::gen::inRange(1, 53));
  };
  const Duration span{amount() % 5'000'000 + 1000};
  Info info;
  for (auto& value : info.values) {
    if (*rc::gen::arbitrary<bool>()) value = amount();
  }
  const MainThread thread{static_cast<ThreadState>(amount() % 5), span, amount()};
  const std::vector<Sample> samples{
      Tick{true},
      ProbePending{span, true, thread},
      ProbeReply{span},
      info,
      info,
      ConnectionStatus{amount() % 2 == 0 ? Kind::serving : static_cast<Kind>(amount() % 16)},
      static_cast<WriteProbeResult>(amount() % 6),
      HostStats{amount(), amount(), amount(), amount(), amount()},
      ServerConfig{
          {{amount(), amount()}}, amount(), amount(), amount(), amount(), amount(), amount()},
      LatencyReport{true, "eval", span, span},
      PrimaryOffset{amount()}};
  return samples[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, samples.size()))];
}

// Counts the states that it reaches in `seen`.
void feed_anything(std::map<State, int>& seen) {
  SimulatedShard shard;
  for (int step = 0; step < 60; ++step) {
    const Sample sample = any_sample();
    if (const auto* info = std::get_if<Info>(&sample)) shard.info = *info;
    shard.feed(sample);
    shard.run(1ms * *rc::gen::inRange(0, 400));
    const Verdict& verdict = shard.verdict();
    ++seen[verdict.state];
    const bool is_cut = verdict.state == State::cut;
    RC_ASSERT(is_cut == !verdict.scopes.empty());
    RC_ASSERT(is_cut == (verdict.fraction > 0));
    RC_ASSERT((verdict.fraction <= 1 && verdict.risk >= 0 && verdict.risk <= 1));
    RC_ASSERT((verdict.state == State::ok || !verdict.cause.empty()));
    RC_ASSERT((verdict.fault_in.value_or(0ms) >= 0ms));
  }
}

}  // namespace

TEST_CASE("a shard that was never reached is blind, and one that was is down") {
  Engine engine{100ms, {}};
  CHECK(engine.verdict().state == State::blind);
  engine.observe({}, ConnectionStatus{Kind::refused});
  engine.observe({}, ProbePending{.age = 1s, .second_connection_silent = true});
  CHECK(engine.verdict().state == State::blind);
  engine.observe({}, ConnectionStatus{Kind::serving});
  engine.observe({}, ConnectionStatus{Kind::refused});
  CHECK(engine.verdict().cause == "down");
  CHECK(engine.verdict().cuts(Scope::reads));
}

TEST_CASE("the agent's own faults never become cuts") {
  SimulatedShard shard;
  shard.feed(ConnectionStatus{GENERATE(Kind::auth, Kind::denied, Kind::dns, Kind::tls,
                                       Kind::protocol, Kind::local, Kind::dropped)});
  shard.stall({.length = 1s});
  CHECK(shard.verdict().state == State::blind);
  CHECK(shard.count(State::cut) == 0);
}

TEST_CASE("faults of different scopes are cut together, and a stall takes priority") {
  SimulatedShard shard;
  shard.info[InfoField::clients] = shard.info[InfoField::max_clients] = 10;
  shard.run(1s);
  shard.feed(WriteProbeResult::out_of_memory);
  CHECK(shard.verdict().scopes == Scopes{Scope::growth, Scope::connects});
  shard.feed(ProbePending{.age = 20ms, .second_connection_silent = true});
  CHECK(shard.verdict().cause == "stall");
  CHECK(shard.verdict().scopes == Scopes{Scope::reads, Scope::writes, Scope::connects});
}

TEST_CASE("merged cuts turn away exactly the calls that one of them would") {
  // The greatest share of such calls that is turned away.
  const auto share = [](const auto& cut, Scope scope, bool has_fallback) {
    return cut.scopes.covers(scope) && (has_fallback || !cut.forecast) ? cut.fraction : 0;
  };
  std::mt19937 random{1};
  for (int round = 0; round < 2000; ++round) {
    std::array<Assessment, 4> cuts;
    for (Assessment& each : cuts) {
      each = cut({all_scopes[random() % 4], all_scopes[random() % 4]}, "cause", "");
      each->fraction = random() % 2 == 0 ? 1 : uniform(random, 0.01, 0.95);
      each->forecast = random() % 3 == 0;
    }
    const Verdict merged =
        merge(std::array<const Assessment*, 4>{cuts.data(), &cuts[1], &cuts[2], &cuts[3]});
    for (const Scope scope : all_scopes) {
      for (const bool has_fallback : {false, true}) {
        double wanted = 0;
        for (const Assessment& each : cuts)
          wanted = std::max(wanted, share(*each, scope, has_fallback));
        double got = share(merged, scope, has_fallback);
        for (const OtherCut& other : merged.other_cuts)
          got = std::max(got, share(other, scope, has_fallback));
        REQUIRE(got == wanted);
      }
    }
  }
}

TEST_CASE("lost data stays reported through a second empty restart, until the keys are back") {
  SimulatedShard shard;
  const auto hold_keys = [&](int keys, int run) {
    shard.info[InfoField::keys] = keys;
    shard.info[InfoField::run_id] = run;
    shard.run(10s);
    return shard.verdict().data_lost;
  };
  shard.info[InfoField::replicas] = 1;
  CHECK_FALSE(hold_keys(1000, 1));
  shard.info[InfoField::replicas] = 0;
  CHECK(hold_keys(0, 2));
  const int written = GENERATE(0, 10, 400);
  CHECK(hold_keys(written, 2));
  CHECK(hold_keys(0, 3));
  CHECK(hold_keys(written + 1, 3));
  CHECK(shard.verdict().state == State::warn);
  CHECK_FALSE(hold_keys(950, 3));
}

TEST_CASE("a promotion is remembered when the server's counters are reset") {
  ReplicaShard shard;
  shard.info[InfoField::replicated_bytes] = 1000;
  shard.info[InfoField::is_replica] = 0;
  shard.run(1s);
  shard.info[InfoField::replicated_bytes] = 0;
  shard.run(1s);
  CHECK(shard.verdict().lineage.value().promoted);
  shard.info[InfoField::run_id] = shard.info[InfoField::run_id].value_or(0) + 1;
  shard.feed(ConnectionStatus{Kind::refused});
  shard.feed(ConnectionStatus{Kind::serving});
  shard.run(1s);
  CHECK_FALSE(shard.verdict().lineage.value().promoted);
}

TEST_CASE("a cut that depends on INFO ends when INFO stops arriving") {
  SimulatedShard shard;
  shard.info[InfoField::good_replicas] = 0;
  shard.run(1s);
  CHECK(shard.verdict().cause == "too_few_replicas");
  for (int i = 0; i < 30; ++i) shard.feed(Tick{.answered = true});
  CHECK(shard.verdict().state == State::ok);
}

TEST_CASE("sustained host pressure raises a warning, and brief pressure does not") {
  const auto [host, cause] = GENERATE(table<HostStats, std::string>({
      {{.major_faults_per_second = 500}, "swap"},
      {{.throttled_percent = 40}, "cpu_throttled"},
      {{.steal_percent = 60}, "cpu_steal"},
  }));
  SimulatedShard shard;
  const auto apply_pressure = [&](Duration duration) {
    shard.feed(host);
    shard.run(duration);
    shard.feed(HostStats{});
    shard.run(10s);
  };
  apply_pressure(2s);
  CHECK(shard.changes().empty());
  apply_pressure(10s);
  CHECK(shard.first(State::warn).value().verdict.cause == cause);
  CHECK(shard.verdict().state == State::ok);
}

TEST_CASE("a slow fsync is warned of, and a reset of the counters is not") {
  SimulatedShard shard;
  shard.info[InfoField::delayed_fsyncs] = shard.info[InfoField::full_syncs] = 50;
  shard.run(1s);
  shard.info[InfoField::delayed_fsyncs] = shard.info[InfoField::full_syncs] = 0;
  shard.run(5s, [&](double t) { shard.info[InfoField::pending_fsyncs] = std::fmod(t, 1) < 0.3; });
  CHECK(shard.changes().empty());
  shard.info[InfoField::pending_fsyncs] = 1;
  shard.run(1500ms);
  CHECK(shard.verdict().cause == "slow_disk");
}

TEST_CASE("a replica is judged by its offset, not by its link") {
  ReplicaShard shard;
  SECTION("an idle link is fit for a while, by no known bound") {
    shard.run(10s);
    CHECK(shard.replica().fit);
    CHECK_FALSE(shard.replica().staleness);
    CHECK(shard.changes().empty());
    shard.run(1min);
    CHECK_FALSE(shard.replica().fit);
  }
  SECTION("in step with an idle primary, it is fresh") {
    shard.run(1min, [&](double) { shard.feed(PrimaryOffset{100}); });
    CHECK(shard.replica() == Replica{true, 500ms});
  }
  SECTION("behind a primary that moves on, it is unfit though its offset rises") {
    shard.run(10s, [&](double t) {
      shard.feed(PrimaryOffset{100 + std::llround(1000 * t)});
      shard.info[InfoField::replication_offset] = 100 + std::llround(500 * t);
    });
    CHECK_FALSE(shard.replica().fit);
    CHECK(shard.replica().staleness >= 5s);
    CHECK(shard.verdict().cause == "replica_stale");
  }
  SECTION("having copied an empty primary, it says so") {
    shard.info[InfoField::syncing] = 1;
    shard.run(1s);
    CHECK_FALSE(shard.replica().fit);
    shard.info[InfoField::syncing] = shard.info[InfoField::keys] = 0;
    shard.info[InfoField::replication_id] = 2;
    shard.run(1s);
    CHECK_FALSE(shard.replica().fit);
    CHECK(shard.verdict().data_lost);
    CHECK(shard.verdict().state == State::warn);
  }
}

TEST_CASE("full syncs warn only when they keep coming") {
  SimulatedShard shard;
  shard.info[InfoField::replicas] = 2;
  for (int syncs = 0; syncs <= 4; ++syncs) {
    shard.info[InfoField::full_syncs] = syncs;
    shard.run(10s);
    CHECK((shard.verdict().cause == "resync_loop") == (syncs == 4));
  }
}

TEST_CASE("whatever the samples, a verdict keeps to the contract") {
  std::map<State, int> seen;
  CHECK(rc::check([&] { feed_anything(seen); }));
  for (const State state : {State::ok, State::warn, State::cut, State::blind}) {
    CHECK(seen[state] > 0);
  }
}

}  // namespace precog::models
