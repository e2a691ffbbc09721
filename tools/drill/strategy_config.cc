#include "tools/drill/strategy_config.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <format>

#include "common/text.h"

namespace precog::drill {

struct StrategyConfig::Definition {
  std::string_view name;
  StrategyFactory* start;
  std::string_view best;  // The winner in docs/results/sweep.jsonl. A test checks that.
  std::vector<std::string_view> sweep;
};

namespace {

const std::vector<StrategyConfig::Definition>& definitions() {
  static const std::vector<StrategyConfig::Definition> all{
      {"plain", start_plain, "timeout=20", {"timeout=5", "timeout=20", "timeout=45", "timeout=70"}},
      {"breaker",
       start_breaker,
       "timeout=15,failures=1,backoff=5,writes=0",
       {"timeout=5,failures=3,backoff=5,writes=0", "timeout=10,failures=3,backoff=5,writes=0",
        "timeout=15,failures=1,backoff=5,writes=0", "timeout=15,failures=1,backoff=5,writes=1",
        "timeout=20,failures=3,backoff=20,writes=0", "timeout=45,failures=1,backoff=5,writes=0",
        "timeout=70,failures=3,backoff=100,writes=1"}},
      {"hedge", start_hedge, "delay=10", {"delay=2", "delay=10", "delay=45", "delay=70"}},
      {"haproxy",
       start_haproxy,
       "inter=2,check=10,rise=1,recall=0,timeout=70",
       {"inter=2,check=3,rise=1,recall=0,timeout=70", "inter=2,check=6,rise=1,recall=0,timeout=70",
        "inter=2,check=10,rise=1,recall=0,timeout=70",
        "inter=5,check=10,rise=2,recall=1,timeout=70",
        "inter=2,check=20,rise=1,recall=0,timeout=45",
        "inter=5,check=45,rise=1,recall=0,timeout=70"}},
      {"static",
       start_static,
       "silence=45,limit=98",
       {"silence=2", "silence=5", "silence=12", "silence=25", "silence=45"}},
      {"precog", start_precog, "", {""}},
  };
  return all;
}

Strategy::Setting parse_setting(std::string_view text) {
  constexpr int largest = 60'000;
  Strategy::Setting setting;
  for (const auto part : split(text, ',')) {
    const auto [name, digits] = split_once(part, '=');
    const auto value = parse_number<int>(trimmed(digits));
    if (!value || *value < 0 || *value > largest) {
      throw std::invalid_argument{
          std::format("'{}' is not NAME=NUMBER, with a whole number up to {}", part, largest)};
    }
    setting[std::string{trimmed(name)}] = *value;
  }
  return setting;
}

const StrategyConfig::Definition& find_definition(std::string_view name) {
  for (const auto& definition : definitions()) {
    if (definition.name == name) return definition;
  }
  throw std::invalid_argument{std::format("no arm is named '{}'; there are: {}", name,
                                          absl::StrJoin(strategy_names(), " "))};
}

}  // namespace

StrategyConfig::StrategyConfig(std::string_view text)
    : definition_{&find_definition(split_once(text, ':').first)},
      setting_{parse_setting(definition_->best)} {
  for (const auto& [key, value] : parse_setting(split_once(text, ':').second)) {
    if (!setting_.contains(key)) {
      throw std::invalid_argument{std::format("{} has no setting '{}'; it has {}", name(), key,
                                              setting_.empty() ? "none" : setting())};
    }
    setting_[key] = value;
  }
}

std::string_view StrategyConfig::name() const { return definition_->name; }

std::string StrategyConfig::setting() const {
  return absl::StrJoin(setting_, ",", absl::PairFormatter("="));
}

std::unique_ptr<Strategy> StrategyConfig::start(const Strategy::Ports& ports) const {
  return definition_->start(setting_, ports);
}

std::vector<StrategyConfig> StrategyConfig::sweep() const {
  std::vector<StrategyConfig> strategies;
  strategies.reserve(definition_->sweep.size());
  for (const auto text : definition_->sweep)
    strategies.emplace_back(std::format("{}:{}", name(), text));
  return strategies;
}

std::vector<std::string> strategy_names() {
  std::vector<std::string> names;
  for (const auto& definition : definitions()) names.emplace_back(definition.name);
  return names;
}

bool is_rival(std::string_view name) { return name != "static" && name != "precog"; }

}  // namespace precog::drill
