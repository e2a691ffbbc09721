#include "tools/drill/strategy_config.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <format>

#include "common/text.h"

namespace precog::drill {

struct StrategyConfig::Recipe {
  std::string_view name;
  std::unique_ptr<Strategy> (*start)(const Strategy::Setting&, const Strategy::Ground&);
  std::string_view best;  // The winner in docs/results/sweep.jsonl, which a test holds it to.
  std::vector<std::string_view> sweep;
};

namespace {

const std::vector<StrategyConfig::Recipe>& recipes() {
  static const std::vector<StrategyConfig::Recipe> all{
      {"plain", plain_arm, "timeout=20", {"timeout=5", "timeout=20", "timeout=45", "timeout=70"}},
      {"breaker",
       breaker_arm,
       "timeout=15,failures=1,backoff=5,writes=0",
       {"timeout=5,failures=3,backoff=5,writes=0", "timeout=10,failures=3,backoff=5,writes=0",
        "timeout=15,failures=1,backoff=5,writes=0", "timeout=15,failures=1,backoff=5,writes=1",
        "timeout=20,failures=3,backoff=20,writes=0", "timeout=45,failures=1,backoff=5,writes=0",
        "timeout=70,failures=3,backoff=100,writes=1"}},
      {"hedge", hedge_arm, "delay=10", {"delay=2", "delay=10", "delay=45", "delay=70"}},
      {"haproxy",
       haproxy_arm,
       "inter=2,check=10,rise=1,recall=0,timeout=70",
       {"inter=2,check=3,rise=1,recall=0,timeout=70", "inter=2,check=6,rise=1,recall=0,timeout=70",
        "inter=2,check=10,rise=1,recall=0,timeout=70",
        "inter=5,check=10,rise=2,recall=1,timeout=70",
        "inter=2,check=20,rise=1,recall=0,timeout=45",
        "inter=5,check=45,rise=1,recall=0,timeout=70"}},
      {"static",
       static_arm,
       "silence=45,limit=98",
       {"silence=2", "silence=5", "silence=12", "silence=25", "silence=45"}},
      {"precog", precog_arm, "", {""}},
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

const StrategyConfig::Recipe& find_recipe(std::string_view name) {
  for (const auto& recipe : recipes()) {
    if (recipe.name == name) return recipe;
  }
  throw std::invalid_argument{
      std::format("no arm is named '{}'; there are: {}", name, absl::StrJoin(arm_names(), " "))};
}

}  // namespace

StrategyConfig::StrategyConfig(std::string_view text)
    : recipe_{&find_recipe(split_once(text, ':').first)}, setting_{parse_setting(recipe_->best)} {
  for (const auto& [name, value] : parse_setting(split_once(text, ':').second)) {
    if (!setting_.contains(name)) {
      throw std::invalid_argument{std::format("{} has no setting '{}'; it has {}", arm(), name,
                                              setting_.empty() ? "none" : setting())};
    }
    setting_[name] = value;
  }
}

std::string_view StrategyConfig::arm() const { return recipe_->name; }

std::string StrategyConfig::setting() const {
  return absl::StrJoin(setting_, ",", absl::PairFormatter("="));
}

std::unique_ptr<Strategy> StrategyConfig::start(const Strategy::Ground& ground) const {
  return recipe_->start(setting_, ground);
}

std::vector<StrategyConfig> StrategyConfig::sweep() const {
  std::vector<StrategyConfig> entrants;
  entrants.reserve(recipe_->sweep.size());
  for (const auto text : recipe_->sweep) entrants.emplace_back(std::format("{}:{}", arm(), text));
  return entrants;
}

std::vector<std::string> arm_names() {
  std::vector<std::string> names;
  for (const auto& recipe : recipes()) names.emplace_back(recipe.name);
  return names;
}

bool is_rival(std::string_view arm) { return arm != "static" && arm != "precog"; }

}  // namespace precog::drill
