#include "agent/http/shard_stats.h"

#include <catch2/catch.hpp>
#include <cmath>

#include "agent/http/metrics.h"
#include "agent/http/page_data.h"
#include "common/printable.h"
#include "models/engine.h"
#include "tools/lab/sample_builder.h"

namespace precog::agent {
namespace {

using namespace models;
using Catch::Contains;
using Outcome = CutLog::Outcome;

const Verdict healthy{.state = State::ok};
const Verdict stalled = cut(all_calls, "stall", "no answer");

Verdict memory_warning() {
  return as_forecast(cut({Scope::growth}, "memory", "9 MB of 10 MB"), 1s, 1s);
}

Info memory_in_use(std::int64_t bytes) {
  Info info;
  info[InfoField::used_memory] = bytes;
  info[InfoField::max_memory] = 1000 << 20;
  info[InfoField::eviction] = static_cast<int>(Eviction::none);
  return info;
}

struct StatsFixture {
  void publish(Verdict verdict, const std::string& shard = "a:1") {
    verdict.shard = shard;
    verdict.deadline = 100ms;
    verdict.shadow = shadow;
    queue.add({now, shard, verdict});
  }
  void sample(const Sample& sample) { queue.add({now, "a:1", sample}); }
  void start_sampling() {
    publish(healthy);
    sample(ConnectionStatus{ConnectionStatus::Kind::serving});
  }

  // Through the real engine.
  void play(const lab::SampleBuilder& script) {
    Engine engine{100ms, {}};
    publish(engine.verdict());
    for (const auto& [at, each] : script.samples) {
      now = at;
      engine.observe(now, each);
      sample(each);
      publish(engine.verdict());
    }
  }

  const ShardRecord& record() {
    stats.read(queue);
    return stats.shards().at("a:1");
  }
  Outcome last_outcome() { return record().log.cuts().front().outcome; }
  AgentStatus agent_status() {
    stats.read(queue);
    return {.now = now, .deliveries = deliveries};
  }
  std::string metrics() { return metrics_text(stats, agent_status()); }

  Instant now{24h};
  bool shadow = false;
  SinkEventQueue queue;
  ShardStats stats;
  DeliveryStats deliveries;
};

}  // namespace

TEST_CASE("the cut of a stall is right if it outlasts the deadline, and otherwise needless") {
  const auto [length, outcome] =
      GENERATE(std::pair{99ms, Outcome::needless}, std::pair{101ms, Outcome::right});
  lab::SampleBuilder script;
  script.rest(1s);
  script.stall({.length = length, .state = ThreadState::stopped});
  script.rest(1s);
  StatsFixture rig;
  rig.play(script);
  REQUIRE(rig.record().log.cuts().size() == 1);
  CHECK(rig.last_outcome() == outcome);
  const auto totals = rig.record().log.totals().at({"stall"});
  CHECK(totals.needless == (outcome == Outcome::needless ? 1 : 0));
  CHECK(totals.right == 1 - totals.needless);
  CHECK(totals.seconds == Approx(to_seconds(length)).margin(0.01));
}

TEST_CASE("a cut that may have prevented its fault is not called needless, unless in shadow") {
  StatsFixture rig;
  rig.shadow = GENERATE(false, true);
  rig.start_sampling();
  rig.publish(memory_warning());
  rig.sample(memory_in_use(990 << 20));
  CHECK(rig.last_outcome() == Outcome::open);
  rig.publish(healthy);
  CHECK(rig.last_outcome() == (rig.shadow ? Outcome::needless : Outcome::prevented));
  rig.publish(memory_warning());
  rig.sample(memory_in_use(1000 << 20));
  CHECK(rig.last_outcome() == Outcome::right);
  CHECK_THAT(rig.metrics(), !Contains(rig.shadow ? "enforced=\"true\"" : "enforced=\"false\""));
}

TEST_CASE("a cut is judged whole, through a change of cause and under a wider cut") {
  StatsFixture rig;
  rig.start_sampling();
  rig.publish(memory_warning());
  rig.publish(as_forecast(cut(all_calls, "fork", "a save is due"), 10ms, 1ms));
  rig.publish(stalled);
  rig.sample(ConnectionStatus{ConnectionStatus::Kind::refused});
  rig.publish(memory_warning());
  const auto& cuts = rig.record().log.cuts();
  REQUIRE(cuts.size() == 2);
  CHECK((cuts.front().cause == "fork" && cuts.front().outcome == Outcome::right));
  CHECK((cuts.back().cause == "memory" && !cuts.back().ended));
}

TEST_CASE("a cut is not judged without the samples to judge it by") {
  StatsFixture rig;
  SECTION("at a relay") { rig.publish(stalled); }
  SECTION("when the agent was held up") {
    rig.start_sampling();
    rig.sample(ProbePending{.age = 20ms, .second_connection_silent = true});
    rig.publish(stalled);
    rig.now += 1s;
    rig.sample(ProbeReply{22ms});
  }
  SECTION("when samples were skipped") {
    rig.start_sampling();
    rig.publish(stalled);
    for (std::size_t i = 0; i < SinkEventQueue::capacity; ++i) rig.sample(Tick{});
  }
  rig.publish(healthy);
  CHECK(rig.last_outcome() == Outcome::unseen);
  CHECK(rig.record().state == DisplayState::ok);
}

TEST_CASE("a shard's cuts and causes are bounded, and its series go with it") {
  StatsFixture rig;
  for (int i = 0; i < 100; ++i) {
    rig.publish(cut(all_calls, "cause" + std::to_string(i), ""));
    rig.publish(healthy);
  }
  CHECK(rig.record().log.cuts().size() == CutLog::most_cuts);
  CHECK(rig.record().log.totals().size() == CutLog::most_causes + 1);
  CHECK_THAT(rig.metrics(),
             Contains(R"(precog_cuts_total{shard="a:1",cause="other",enforced="true"} 84)"));
  rig.queue.add({rig.now, "a:1"});
  CHECK_THAT(rig.metrics(), !Contains("a:1"));
}

TEST_CASE("what was not read is unknown, and neither zero nor the last reading") {
  StatsFixture rig;
  rig.start_sampling();
  CHECK_THAT(rig.metrics(), !Contains("precog_memory_bytes{"));
  rig.sample(memory_in_use(500));
  CHECK_THAT(rig.metrics(), Contains(R"(precog_memory_bytes{shard="a:1"} 500)") &&
                                !Contains("precog_connections{"));
  rig.now += 10s;
  rig.sample(Tick{});
  CHECK_THAT(rig.metrics(), !Contains("precog_memory_bytes{"));
  const ShardTimeSeries& time_series = *rig.record().time_series;
  CHECK(time_series.at(ShardTimeSeries::Series::memory, rig.now, 10) == 500);
  CHECK(std::isnan(time_series.at(ShardTimeSeries::Series::memory, rig.now, 9)));
  CHECK(std::isnan(time_series.at(ShardTimeSeries::Series::memory, rig.now + 10min, 10)));
}

TEST_CASE("the list puts cuts first, then the nearest fault, then recoveries") {
  StatsFixture rig;
  for (int i = 0; i < 300; ++i) rig.publish(healthy, "a" + std::to_string(i) + ":1");
  rig.publish(stalled, "was-cut:1");
  rig.publish(healthy, "was-cut:1");
  rig.publish(as_forecast(warning("memory", ""), 1h, 1s), "x-far:1");
  rig.publish(as_forecast(warning("memory", ""), 1min, 1s), "y-near:1");
  rig.publish(stalled, "z-cut:1");
  const std::string json = fleet_json(rig.stats, rig.agent_status(), {});
  std::vector<std::size_t> places;
  for (const char* shard : {"z-cut", "y-near", "x-far", "was-cut", "a0:1", "a99:1"}) {
    places.push_back(json.find(shard));
  }
  CHECK(std::ranges::is_sorted(places));
  CHECK(std::ranges::count(places, std::string::npos) == 1);
  CHECK_THAT(fleet_json(rig.stats, rig.agent_status(), {.offset = 300}), Contains("a99:1"));
}

TEST_CASE("the page's JSON has null for what is unknown, whole counts, and only valid UTF-8") {
  StatsFixture rig;
  rig.start_sampling();
  rig.sample(memory_in_use(500));
  rig.now += 1s;
  rig.publish(stalled);
  AgentStatus status = rig.agent_status();
  status.host = "a\xff";
  CHECK_THAT(shard_json(rig.stats, status, "a:1"),
             Contains(R"("points":[500.0,null])") && Contains(R"("round_trip":[])") &&
                 Contains(R"("fault_in":null)") && Contains(R"("cut_count":1,)") &&
                 Contains(R"("failing_alerts":[])") && Contains("\"a\uFFFD\""));
  CHECK_THAT(shard_json(rig.stats, status, "other:1"), Contains(R"("shard":null)"));
  CHECK_THAT(fleet_json(rig.stats, status, {.text = "other"}), Contains(R"("shards":[])"));
}

TEST_CASE("text is made printable, and otherwise kept") {
  CHECK(printable("größe <b> \"队列\" \\") == "größe <b> \"队列\" \\");
  CHECK(printable("a\n\x1b[2J\xff\xc2\x9b") == R"(a\x0a\x1b[2J\xff\xc2\x9b)");
  CHECK(printable("\xed\xa0\x80\xc0\xaf\xe9") == R"(\xed\xa0\x80\xc0\xaf\xe9)");
  CHECK(printable("ééé", 2) == "éé…");
}

}  // namespace precog::agent
