#pragma once

#include <functional>
#include <vector>

#include "tools/drill/results.h"
#include "tools/drill/scenario.h"
#include "tools/drill/strategy_config.h"

namespace precog::drill {

struct Contest {
  std::vector<const Scenario*> scenarios;
  std::vector<StrategyConfig> strategies;
  std::uint32_t seed = 0;
  int repeats = 1;
};

// Runs one trial at a time, with progress on standard error. `on_result` receives the results of
// each scenario as soon as that scenario is over.
void run_contest(const Contest& contest, const std::function<void(ScenarioResult)>& on_result);

}  // namespace precog::drill
