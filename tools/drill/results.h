#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tools/drill/results.pb.h"

namespace precog::drill {

using Results = std::vector<ScenarioResult>;

std::string to_json(const ScenarioResult& result);  // One line.
// Reads lines from to_json(). A later line replaces an earlier one for the same scenario, arm and
// setting. Throws std::runtime_error, naming the line.
Results read_results(const std::filesystem::path& path);

// One arm at one setting, summed over scenarios.
struct ArmTotal {
  std::string arm;
  std::string setting;
  std::size_t scenarios = 0;
  double bad = 0;
  double wasted_wait_ms = 0;
  double needless = 0;
  double needless_outside_faults = 0;
};

// In order of first appearance. A setting that missed a scenario is left out, since its sums would
// be unfairly low.
std::vector<ArmTotal> totals(const Results& results);

// Compares by bad calls, then by wasted waiting.
bool is_better(const ArmTotal& a, const ArmTotal& b);
// The best setting of each arm.
std::vector<ArmTotal> best_settings(const std::vector<ArmTotal>& totals);

}  // namespace precog::drill
