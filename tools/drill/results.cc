#include "tools/drill/results.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <format>
#include <fstream>

#include "common/text.h"

namespace precog::drill {

std::string to_json(const ScenarioResult& result) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string line;
  (void)google::protobuf::util::MessageToJsonString(result, &line, options);
  return line;
}

Results read_results(const std::filesystem::path& path) {
  std::ifstream file{path};
  if (!file || is_directory(path)) throw std::runtime_error{"cannot read " + path.string()};
  Results results;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    if (trimmed(line).empty()) continue;
    ScenarioResult result;
    if (!google::protobuf::util::JsonStringToMessage(line, &result).ok() || result.arm().empty()) {
      throw std::runtime_error{
          std::format("{}:{}: not a line from precog-drill --json", path.string(), number)};
    }
    const auto earlier = std::ranges::find_if(results, [&](const ScenarioResult& other) {
      return other.scenario() == result.scenario() && other.arm() == result.arm() &&
             other.setting() == result.setting();
    });
    (earlier == results.end() ? results.emplace_back() : *earlier) = std::move(result);
  }
  return results;
}

std::vector<ArmTotal> totals(const Results& results) {
  std::vector<ArmTotal> all;
  std::size_t most_scenarios = 0;
  for (const ScenarioResult& result : results) {
    if (!result.has_bad()) continue;
    const auto known = std::ranges::find_if(all, [&](const ArmTotal& total) {
      return total.arm == result.arm() && total.setting == result.setting();
    });
    ArmTotal& total =
        known != all.end() ? *known : all.emplace_back(result.arm(), result.setting());
    most_scenarios = std::max(most_scenarios, ++total.scenarios);
    total.bad += result.bad();
    total.wasted_wait_ms += result.wasted_wait_ms();
    total.needless += result.needless();
    total.needless_outside_faults += result.needless_outside_faults();
  }
  std::erase_if(all, [&](const ArmTotal& total) { return total.scenarios < most_scenarios; });
  return all;
}

bool is_better(const ArmTotal& a, const ArmTotal& b) {
  return std::tie(a.bad, a.wasted_wait_ms) < std::tie(b.bad, b.wasted_wait_ms);
}

std::vector<ArmTotal> best_settings(const std::vector<ArmTotal>& totals) {
  std::vector<ArmTotal> best;
  for (const ArmTotal& total : totals) {
    const auto held = std::ranges::find(best, total.arm, &ArmTotal::arm);
    if (held == best.end()) {
      best.push_back(total);
    } else if (is_better(total, *held)) {
      *held = total;
    }
  }
  return best;
}

}  // namespace precog::drill
