#include <catch2/catch.hpp>
#include <random>
#include <utility>

#include "tools/lab/sample_builder.h"
#include "tools/lab/scratch_directory.h"
#include "tools/tune/html_report.h"

namespace precog::tune {
namespace {

using namespace models;
using enum ThreadState;

// A scripted shard with a deadline of 100 ms, and its trace.
struct Shard : lab::SampleBuilder {
  std::vector<Recording> record(const std::string& name = "shard") {
    if (!ends_abruptly) rest(2s);
    trace::TraceBatch batch{.starts = {{.name = name, .at = samples.front().first}}};
    for (const auto& [at, sample] : samples) batch.events.push_back({0, at, sample});
    {
      trace::TraceWriter writer{directory.path() / "trace", {.deadline = 100ms}};
      writer.write({});
      writer.write(batch);
    }
    return find_recordings({directory.path()}, ignore);
  }
  ReplayResult replayed(const ReplayOverrides& overrides = {}) {
    return replay(record(), overrides);
  }

  // Adds freezes, of which one in three outlasts the deadline. The rest are too short for the
  // default parameters to learn from.
  void freeze_often(int count) {
    std::mt19937 random{1};
    for (int i = 0; i < count; ++i) {
      stall({i % 3 == 0 ? 150ms : 1ms * (5 + static_cast<int>(random() % 7)), stopped});
      rest(1ms * (300 + static_cast<int>(random() % 3000)));
    }
  }

  bool ends_abruptly = false;
  lab::ScratchDirectory directory;
};

TuningResult tune_on(const std::vector<Recording>& recordings, const TuningGoal& goal = {}) {
  const LateProbeLog late_probes{recordings, {}};
  return tune(recordings, late_probes, split_by_time(late_probes, 1, goal.seed), {}, {}, goal);
}

ReplayOverrides floor_of(Duration floor) {
  Parameters parameters;
  parameters.floor = floor;
  parameters.cut_risk = 0;
  return {parameters};
}

}  // namespace

TEST_CASE("a cut is right if its stall outlasts the deadline, and needless otherwise") {
  Shard shard;
  shard.stall({300ms});
  shard.rest(1h);
  shard.stall({50ms});
  const auto recordings = shard.record();

  const Score score = replay(recordings, floor_of(20ms)).score;
  CHECK(score.by_cause.at("stall").count == 1);
  CHECK(score.incidents().missed == 0);
  CHECK(score.incidents().median_lead() == 80ms);
  CHECK(score.right_cuts == 1);
  CHECK(score.needless_cuts == 1);
  CHECK(score.needless_seconds == Approx(0.03));
  CHECK(score.needless_per_day() == Approx(24).epsilon(0.01));
  double statements = 0;
  double outlasted = 0;
  for (const RiskBin& bin : score.calibration) {
    statements += bin.count;
    outlasted += bin.outlasted;
  }
  // Risks are stated from 6 ms, when the second connection confirms the stall, until the reply or
  // the deadline.
  CHECK(outlasted == 94);
  CHECK(statements == 94 + 44);

  CHECK(replay(recordings, floor_of(60ms)).score.needless_cuts == 0);
  CHECK(replay(recordings, {.deadline = 40ms}).score.incidents().count == 2);
}

TEST_CASE("a stall that only its reply shows to be too long is an incident") {
  Shard shard;
  shard.silence({96ms});
  shard.now += 5ms;
  shard.add(ProbeReply{101ms});
  const Score score = shard.replayed().score;
  CHECK((score.incidents().count == 1 && score.right_cuts == 1 && score.needless_cuts == 0));
}

TEST_CASE("what the agent did not see is neither an incident nor a needless cut") {
  Shard shard;
  SECTION("a pause of the agent during a stall") {
    shard.silence({30ms});
    shard.now += 10s;
    shard.add(ProbeReply{32ms});
  }
  SECTION("a pause while the shard is healthy") { shard.rest(1h); }
  SECTION("one dead socket") {
    shard.stall({.length = 1s, .state = sleeping, .second_connection_silent = false});
  }
  SECTION("a wrong password") { shard.add(ConnectionStatus{ConnectionStatus::Kind::auth}); }
  SECTION("a trace that ends during a cut") {
    shard.silence({50ms});
    shard.ends_abruptly = true;
  }
  const Score score = shard.replayed().score;
  CHECK(score.incidents().count == 0);
  CHECK(score.needless_cuts == 0);
}

TEST_CASE("a limit that is hit is one incident, and its forecast is timed") {
  const int top = GENERATE(1000, 995);
  Shard shard;
  Info info;
  info[InfoField::max_clients] = 1000;
  for (int step = 0; step < 300; ++step) {
    // The count wavers by one at the top.
    info[InfoField::clients] = step < 250 ? std::min(5 * step, top - step % 2) : 10;
    shard.rest(100ms);
    shard.add(info);
  }
  const ReplayResult result = shard.replayed();
  if (top < 1000) {
    CHECK(result.incidents.empty());
    CHECK(std::get<ScoredCut>(result.needless_cuts.at(0).what).cause == "connections");
    return;
  }
  REQUIRE(result.incidents.size() == 1);
  const auto& incident = std::get<Incident>(result.incidents[0].what);
  CHECK(incident.fault.cause == "connections");
  CHECK((incident.lead() > 100ms && incident.lead() <= 2s));
  CHECK(incident.fault.fails_at - incident.warned_at.value() > 5s);
  CHECK(result.score.needless_cuts == 0);
}

TEST_CASE("an incident is missed when its cut is late, too narrow or absent") {
  const auto [scopes, cut_at, missed] =
      GENERATE(table<Scopes, Duration, int>({{all_calls, 99ms, 0},
                                             {all_calls, 101ms, 1},
                                             {{Scope::writes}, 1ms, 1},
                                             {all_calls, 1h, 1}}));
  lab::SampleBuilder script;
  const Instant start = script.now;
  script.stall({200ms});
  Score score;
  const TimeWeights all = TimeWeights::whole();
  Scorer scorer{start, 100ms, all, score, {}};
  for (const auto& [at, sample] : script.samples) {
    scorer.observe(at, sample, at - start >= cut_at ? cut(scopes, "", "") : Verdict{State::ok});
  }
  scorer.end();
  CHECK(score.incidents().count == 1);
  CHECK(score.incidents().missed == missed);
}

TEST_CASE("the late probes alone score the same as the whole trace") {
  std::mt19937 random{GENERATE(1U, 2U, 3U)};
  Shard shard;
  const std::array<std::optional<ThreadState>, 4> states{runnable, sleeping, stopped, {}};
  for (int i = 0; i < 300; ++i) {
    shard.stall({1ms * (2 + static_cast<int>(random() % (i % 5 == 0 ? 200 : 12))),
                 states[random() % states.size()]});
    for (auto ticks = 1 + random() % 10; ticks > 0; --ticks) shard.rest(100ms);
  }
  const auto recordings = shard.record();
  const Score whole = replay(recordings, {}).score;
  const Score from_late_probes = LateProbeLog{recordings, {}}.score({}, {TimeWeights::whole()});
  REQUIRE((whole.needless_cuts > 0 && whole.timeouts > 0));
  CHECK(from_late_probes.needless_cuts == whole.needless_cuts);
  CHECK(from_late_probes.earliness() == Approx(whole.earliness()));
  CHECK(from_late_probes.shard_days == Approx(whole.shard_days));

  // The first probes to be dropped are those too short to be cut under any floor.
  const LateProbeLog trimmed{recordings, {}, ignore, 50'000};
  CHECK(trimmed.complete_from() == 4ms);
  CHECK(trimmed.score({}, {TimeWeights::whole()}).needless_cuts >= whole.needless_cuts);

  const LateProbeLog thinned{recordings, {}, ignore, 1000};
  CHECK(thinned.complete_from() > 12ms);
  CHECK(thinned.score({}, {TimeWeights::whole()}).timeouts == whole.timeouts);
}

TEST_CASE("tuning removes needless cuts from data that it has not seen") {
  Shard shard;
  shard.freeze_often(54);
  const auto recordings = shard.record();
  const TuningResult tuning = tune_on(recordings);
  CHECK(tuning.outcome == TuningResult::Outcome::improved);
  CHECK(tuning.before.needless_cuts >= 6);
  CHECK(tuning.after.needless_cuts <= tuning.before.needless_cuts / 2);
  CHECK(tuning.after.incidents().missed == 0);
  CHECK(tuning.after.earliness() > 0.5);
  CHECK(tuning.before.shard_days == Approx(replay(recordings, {}).score.shard_days / 3));
  CHECK(tune_on(recordings).found == tuning.found);

  const TuningGoal picky{.admits = [](const Parameters& tried) { return tried == Parameters{}; }};
  CHECK(tune_on(recordings, picky).outcome == TuningResult::Outcome::no_gain);
}

TEST_CASE("a search that compares candidates on a sample still finds the best for the whole") {
  // The first shard's harmless freezes are the shorter, so what suits it alone will not do.
  std::array<Shard, 2> shards;
  std::vector<Recording> recordings;
  for (const int longest_ms : {8, 30}) {
    Shard& shard = shards[recordings.size()];
    for (int i = 0; i < 180; ++i) {
      shard.stall({i % 3 == 0 ? 120ms : 1ms * (5 + i * i % (longest_ms - 4)), stopped});
      shard.rest(100ms * (3 + i * i % 13));
    }
    recordings.push_back(shard.record().front());
  }
  const LateProbeLog late_probes{recordings, {}};
  const RecordingWeights all(2, TimeWeights::whole());
  const Score before = late_probes.score({}, all);
  const Score after = late_probes.score(search(late_probes, all, {}, {}, ignore), all);
  REQUIRE(before.timeouts == 120);
  CHECK(before.needless_cuts > 20);
  CHECK(after.needless_cuts == 0);
  CHECK(after.incidents().missed == 0);
  CHECK(after.earliness() > 0.3);
}

TEST_CASE("tuning cuts earlier only when the trace is long enough to show that it is safe") {
  const auto [pause, result] = GENERATE(table<Duration, TuningResult::Outcome>(
      {{1s, TuningResult::Outcome::no_gain}, {3h, TuningResult::Outcome::improved}}));
  Shard shard;
  for (int i = 0; i < 18; ++i) {
    shard.stall({120ms});
    shard.rest(pause + 137ms * (i * i % 11));
  }
  const TuningResult tuning = tune_on(shard.record());
  CHECK(tuning.outcome == result);
  CHECK((tuning.chosen().floor < Parameters{}.floor) ==
        (result == TuningResult::Outcome::improved));
}

TEST_CASE("with too little data the current parameters are kept") {
  Shard shard;
  shard.freeze_often(4);
  const TuningResult tuning = tune_on(shard.record());
  CHECK(tuning.outcome == TuningResult::Outcome::too_little_data);
  CHECK(tuning.chosen() == Parameters{});
}

TEST_CASE("the fitted tail is that of the stalls") {
  std::mt19937 random{1};
  Shard shard;
  for (int i = 0; i < 600; ++i) {
    const double segment = std::pow(std::uniform_real_distribution{}(random), -1 / 1.2);
    shard.stall({scaled(12ms, std::min(segment, 9.0)), sleeping});
    shard.rest(1s);
  }
  const Parameters fitted = fit_tails({shard.record(), {}}, {TimeWeights::whole()}, {});
  Parameters expected;
  const auto kind = std::to_underlying(StallKind::sleeping);
  CHECK(fitted.tail[kind] == Approx(1.2).epsilon(0.1));
  expected.tail[kind] = fitted.tail[kind];
  CHECK(fitted == expected);
}

TEST_CASE("the page has its charts, a bounded number of timelines, and no script") {
  Shard shard;
  shard.freeze_often(200);
  const auto recordings = shard.record("<script>");
  const std::string page = replay_page(recordings, {}, replay(recordings, {}));
  std::size_t charts = 0;
  for (std::size_t at = 0; (at = page.find("<svg", at + 1)) != std::string::npos;) ++charts;
  CHECK(charts == 2 + 2 * ReplayResult::most_kept);
  CHECK_THAT(page, Catch::Contains("The latest 50 of 67") && !Catch::Contains("<script"));
}

}  // namespace precog::tune
