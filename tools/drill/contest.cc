#include "tools/drill/contest.h"

#include <print>

#include "tools/drill/figures.h"
#include "tools/drill/trial.h"

namespace precog::drill {
namespace {

Duration playing_time(const Contest& contest) {
  Duration total{};
  for (const Scenario* scenario : contest.scenarios) {
    Dice dice{contest.seed};
    total += scenario->draw(dice).length + Trial::settling_time + deadline;
  }
  return total * contest.repeats * contest.entrants.size();
}

Result play(const Scenario& scenario, const StrategyConfig& entrant, std::uint32_t seed) {
  Result result = score(Trial{scenario, {&entrant, 1}, seed}.run().front());
  result.set_scenario(std::string{scenario.name});
  result.set_arm(std::string{entrant.arm()});
  result.set_setting(entrant.setting());
  result.set_seed(seed);
  return result;
}

}  // namespace

void hold(const Contest& contest, const std::function<void(Result)>& on_result) {
  const std::size_t arms = contest.entrants.size();
  const std::size_t trials = contest.scenarios.size() * arms * contest.repeats;
  std::println(stderr, "{} trials, about {:.0f} s. Keep the machine otherwise idle.", trials,
               in_seconds(playing_time(contest)));
  std::size_t played = 0;
  for (const Scenario* scenario : contest.scenarios) {
    std::vector<Results> repeats(arms);
    for (int repeat = 0; repeat < contest.repeats; ++repeat) {
      for (std::size_t turn = 0; turn < arms; ++turn) {
        const std::size_t arm = (turn + repeat) % arms;  // No arm always goes first.
        const Result& result = repeats[arm].emplace_back(
            play(*scenario, contest.entrants[arm], contest.seed + repeat));
        std::println(stderr, "[{}/{}] {} {} {}: {:.0f} bad, {:.0f} ms wasted, {:.0f} needless",
                     ++played, trials, result.scenario(), result.arm(), result.setting(),
                     result.bad(), result.wasted_wait_ms(), result.needless());
      }
    }
    for (const Results& own : repeats) on_result(summarise(own));
  }
}

}  // namespace precog::drill
