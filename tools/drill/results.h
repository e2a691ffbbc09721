#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tools/drill/results.pb.h"

namespace precog::drill {

using Results = std::vector<Result>;

std::string to_json(const Result& result);  // One line.
// Reads such lines. A later one replaces an earlier for the same scenario, arm and setting.
// Throws std::runtime_error, naming the line.
Results read_results(const std::filesystem::path& path);

// One arm at one setting, summed over scenarios.
struct Total {
  std::string arm;
  std::string setting;
  std::size_t scenarios = 0;
  double bad = 0;
  double wasted_wait_ms = 0;
  double needless = 0;
  double needless_outside_faults = 0;
};

// In order of first appearance. A setting that missed a scenario is left out, as its sums would
// flatter it.
std::vector<Total> totals(const Results& results);

// Fewest bad requests, then least wasted waiting.
bool is_better(const Total& a, const Total& b);
// The best setting of each arm.
std::vector<Total> winners(const std::vector<Total>& totals);

}  // namespace precog::drill
