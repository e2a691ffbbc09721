#include "agent/http/census.h"

#include <catch2/catch.hpp>
#include <cmath>

#include "agent/http/metrics.h"
#include "agent/http/page_data.h"
#include "models/engine.h"
#include "tools/lab/sample_script.h"
#include "transport/printable.h"

namespace precog::agent {
namespace {

using namespace models;
using Catch::Contains;
using Outcome = CutLog::Outcome;

const Verdict ok{.state = State::ok};
const Verdict stall = cut(all_calls, "stall", "no answer");
const Verdict filling = ahead(cut({Scope::growth}, "memory", "9 MB of 10 MB"), 1s, 1s);

Info memory_in_use(std::int64_t bytes) {
  Info info;
  info[Field::used_memory] = bytes;
  info[Field::max_memory] = 1000;
  info[Field::eviction] = static_cast<int>(Eviction::none);
  return info;
}

struct Rig {
  void say(Verdict verdict, const std::string& shard = "a:1") {
    verdict.shard = shard;
    verdict.deadline = 100ms;
    verdict.shadow = shadow;
    queue.add({now, shard, verdict});
  }
  void sample(const Sample& sample) { queue.add({now, "a:1", sample}); }
  void start_sampling() {
    say(ok);
    sample(Contact{Contact::Kind::serving});
  }

  // Through the real engine.
  void play(const lab::SampleScript& script) {
    Engine engine{100ms, {}};
    say(engine.verdict());
    for (const auto& [at, each] : script.samples) {
      now = at;
      engine.observe(now, each);
      sample(each);
      say(engine.verdict());
    }
  }

  const ShardRecord& record() {
    census.read(queue);
    return census.shards().at("a:1");
  }
  Outcome last_outcome() { return record().log.cuts().front().outcome; }
  AgentFacts facts() {
    census.read(queue);
    return {.now = now, .deliveries = deliveries};
  }
  std::string metrics() { return metrics_text(census, facts()); }

  Instant now{24h};
  bool shadow = false;
  NewsQueue queue;
  Census census;
  Deliveries deliveries;
};

}  // namespace

TEST_CASE("the cut of a stall is right if it outlasts the deadline, and otherwise needless") {
  const auto [length, outcome] =
      GENERATE(std::pair{99ms, Outcome::needless}, std::pair{101ms, Outcome::right});
  lab::SampleScript script;
  script.rest(1s);
  script.stall({.length = length, .state = ThreadState::stopped});
  script.rest(1s);
  Rig rig;
  rig.play(script);
  REQUIRE(rig.record().log.cuts().size() == 1);
  CHECK(rig.last_outcome() == outcome);
  const auto totals = rig.record().log.totals().at({"stall"});
  CHECK(totals.needless == (outcome == Outcome::needless ? 1 : 0));
  CHECK(totals.right == 1 - totals.needless);
  CHECK(totals.seconds == Approx(to_seconds(length)).margin(0.01));
}

TEST_CASE("a cut that may have prevented its fault is not called needless, unless in shadow") {
  Rig rig;
  rig.shadow = GENERATE(false, true);
  rig.start_sampling();
  rig.say(filling);
  rig.sample(memory_in_use(990));
  CHECK(rig.last_outcome() == Outcome::open);
  rig.say(ok);
  CHECK(rig.last_outcome() == (rig.shadow ? Outcome::needless : Outcome::prevented));
  rig.say(filling);
  rig.sample(memory_in_use(1000));
  CHECK(rig.last_outcome() == Outcome::right);
  CHECK_THAT(rig.metrics(), !Contains(rig.shadow ? "enforced=\"true\"" : "enforced=\"false\""));
}

TEST_CASE("a cut is judged whole, through a change of cause and under a wider cut") {
  Rig rig;
  rig.start_sampling();
  rig.say(filling);
  rig.say(ahead(cut(all_calls, "fork", "a save is due"), 10ms, 1ms));
  rig.say(stall);
  rig.sample(Contact{Contact::Kind::refused});
  rig.say(filling);
  const auto& cuts = rig.record().log.cuts();
  REQUIRE(cuts.size() == 2);
  CHECK((cuts.front().cause == "fork" && cuts.front().outcome == Outcome::right));
  CHECK((cuts.back().cause == "memory" && !cuts.back().ended));
}

TEST_CASE("a cut is not judged without the samples that would tell") {
  Rig rig;
  SECTION("at a relay") { rig.say(stall); }
  SECTION("when the agent was held up") {
    rig.start_sampling();
    rig.sample(Silence{.age = 20ms, .witnessed = true});
    rig.say(stall);
    rig.now += 1s;
    rig.sample(Answer{22ms});
  }
  SECTION("when samples were skipped") {
    rig.start_sampling();
    rig.say(stall);
    for (std::size_t i = 0; i < NewsQueue::capacity; ++i) rig.sample(Tick{});
  }
  rig.say(ok);
  CHECK(rig.last_outcome() == Outcome::unseen);
  CHECK(rig.record().standing == Standing::ok);
}

TEST_CASE("a shard's cuts and causes are bounded, and its series go with it") {
  Rig rig;
  for (int i = 0; i < 100; ++i) {
    rig.say(cut(all_calls, "cause" + std::to_string(i), ""));
    rig.say(ok);
  }
  CHECK(rig.record().log.cuts().size() == CutLog::most_cuts);
  CHECK(rig.record().log.totals().size() == CutLog::most_causes + 1);
  CHECK_THAT(rig.metrics(),
             Contains(R"(precog_cuts_total{shard="a:1",cause="other",enforced="true"} 84)"));
  rig.queue.add({rig.now, "a:1"});
  CHECK_THAT(rig.metrics(), !Contains("a:1"));
}

TEST_CASE("what was not read is unknown, and neither zero nor the last reading") {
  Rig rig;
  rig.start_sampling();
  CHECK_THAT(rig.metrics(), !Contains("precog_memory_bytes{"));
  rig.sample(memory_in_use(500));
  CHECK_THAT(rig.metrics(), Contains(R"(precog_memory_bytes{shard="a:1"} 500)") &&
                                !Contains("precog_connections{"));
  rig.now += 10s;
  rig.sample(Tick{});
  CHECK_THAT(rig.metrics(), !Contains("precog_memory_bytes{"));
  const Vitals& vitals = *rig.record().vitals;
  CHECK(vitals.at(Vitals::Series::memory, rig.now, 10) == 500);
  CHECK(std::isnan(vitals.at(Vitals::Series::memory, rig.now, 9)));
  CHECK(std::isnan(vitals.at(Vitals::Series::memory, rig.now + 10min, 10)));
}

TEST_CASE("the list puts cuts first, then the nearest fault, then recoveries") {
  Rig rig;
  for (int i = 0; i < 300; ++i) rig.say(ok, "a" + std::to_string(i) + ":1");
  rig.say(stall, "was-cut:1");
  rig.say(ok, "was-cut:1");
  rig.say(ahead(warning("memory", ""), 1h, 1s), "x-far:1");
  rig.say(ahead(warning("memory", ""), 1min, 1s), "y-near:1");
  rig.say(stall, "z-cut:1");
  const std::string json = fleet_json(rig.census, rig.facts(), {});
  std::vector<std::size_t> places;
  for (const char* shard : {"z-cut", "y-near", "x-far", "was-cut", "a0:1", "a99:1"}) {
    places.push_back(json.find(shard));
  }
  CHECK(std::ranges::is_sorted(places));
  CHECK(std::ranges::count(places, std::string::npos) == 1);
  CHECK_THAT(fleet_json(rig.census, rig.facts(), {.offset = 300}), Contains("a99:1"));
}

TEST_CASE("text is made printable, and otherwise kept") {
  CHECK(printable("größe <b> \"队列\" \\") == "größe <b> \"队列\" \\");
  CHECK(printable("a\n\x1b[2J\xff\xc2\x9b") == R"(a\x0a\x1b[2J\xff\xc2\x9b)");
  CHECK(printable("\xed\xa0\x80\xc0\xaf\xe9") == R"(\xed\xa0\x80\xc0\xaf\xe9)");
  CHECK(printable("ééé", 2) == "éé…");
}

}  // namespace precog::agent
