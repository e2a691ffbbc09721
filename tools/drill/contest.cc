#include "tools/drill/contest.h"

#include <print>

#include "tools/drill/scoring.h"
#include "tools/drill/trial.h"

namespace precog::drill {
namespace {

Duration expected_duration(const Contest& contest) {
  Duration total{};
  for (const Scenario* scenario : contest.scenarios) {
    ScenarioRandom random{contest.seed};
    total += scenario->draw(random).length + Trial::warm_up_time + deadline;
  }
  return total * contest.repeats * contest.strategies.size();
}

ScenarioResult run_trial(const Scenario& scenario, const StrategyConfig& config,
                         std::uint32_t seed) {
  ScenarioResult result = score(Trial{scenario, {&config, 1}, seed}.run().front());
  result.set_scenario(std::string{scenario.name});
  result.set_arm(std::string{config.name()});
  result.set_setting(config.setting());
  result.set_seed(seed);
  return result;
}

}  // namespace

void run_contest(const Contest& contest, const std::function<void(ScenarioResult)>& on_result) {
  const std::size_t strategy_count = contest.strategies.size();
  const std::size_t trials = contest.scenarios.size() * strategy_count * contest.repeats;
  std::println(stderr, "{} trials, about {:.0f} s. Keep the machine otherwise idle.", trials,
               to_seconds(expected_duration(contest)));
  std::size_t finished = 0;
  for (const Scenario* scenario : contest.scenarios) {
    std::vector<Results> repeats(strategy_count);
    for (int repeat = 0; repeat < contest.repeats; ++repeat) {
      for (std::size_t turn = 0; turn < strategy_count; ++turn) {
        const std::size_t index = (turn + repeat) % strategy_count;  // The order rotates.
        const ScenarioResult& result = repeats[index].emplace_back(
            run_trial(*scenario, contest.strategies[index], contest.seed + repeat));
        std::println(stderr, "[{}/{}] {} {} {}: {:.0f} bad, {:.0f} ms wasted, {:.0f} needless",
                     ++finished, trials, result.scenario(), result.arm(), result.setting(),
                     result.bad(), result.wasted_wait_ms(), result.needless());
      }
    }
    for (const Results& of_strategy : repeats) on_result(summarise(of_strategy));
  }
}

}  // namespace precog::drill
