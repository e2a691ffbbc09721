#include "tools/drill/scenario.h"

#include <catch2/catch.hpp>
#include <ranges>

#include "common/numbers.h"
#include "tools/drill/results.h"

namespace precog::drill {
namespace {

TEST_CASE("every plan is in order and follows its seed") {
  const auto due_times = [](const Scenario& scenario, std::uint32_t seed) {
    ScenarioRandom random{seed};
    const Plan plan = scenario.draw(random);
    Duration free_from{};
    for (const Injection& injection : plan.injections) {
      REQUIRE(injection.at >= free_from);
      REQUIRE((!scenario.harmless() || injection.length < deadline / 2));
      free_from = injection.at + injection.length;
    }
    REQUIRE(free_from <= plan.length);
    std::vector<Duration> times;
    const auto clients = draw_calls(plan, 500, random);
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

TEST_CASE("a seed draws as many calls as it did in the published contest") {
  int compared = 0;
  for (const ScenarioResult& published : read_results(SOURCE_DIR "/docs/results/contest.jsonl")) {
    // The calls of an overload also depend on the capacity that was measured.
    if (published.arm() != "precog" || published.has_capacity_rps()) continue;
    CAPTURE(published.scenario());
    std::vector<double> sent;
    for (std::uint32_t repeat = 0; repeat < published.repeats(); ++repeat) {
      ScenarioRandom random{published.seed() + repeat};
      const Plan plan = find_scenario(published.scenario()).draw(random);
      const auto calls = draw_calls(plan, 0, random);
      sent.push_back(static_cast<double>(std::ranges::distance(calls | std::views::join)));
    }
    CHECK(median(sent) == published.sent());
    ++compared;
  }
  CHECK(compared > 0);
}

}  // namespace
}  // namespace precog::drill
