#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/drill/strategy.h"

namespace precog::drill {

// A strategy's name and one setting of it.
class StrategyConfig {
 public:
  // Takes "breaker" or "breaker:timeout=10,failures=3". Omitted values are those that did best in
  // the sweep. Throws std::invalid_argument.
  explicit StrategyConfig(std::string_view text);

  std::string_view name() const;
  std::string setting() const;  // Every value, in the form that the constructor takes.
  std::unique_ptr<Strategy> start(const Strategy::Ports& ports) const;

  // This strategy at each setting that the sweep tries.
  std::vector<StrategyConfig> sweep() const;

  struct Definition;

 private:
  const Definition* definition_;
  Strategy::Setting setting_;
};

// In the order of the reports.
std::vector<std::string> strategy_names();
// Whether it is one of the four that use nothing of precog's.
bool is_rival(std::string_view name);

}  // namespace precog::drill
