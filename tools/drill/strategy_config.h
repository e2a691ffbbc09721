#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/drill/strategy.h"

namespace precog::drill {

// An arm with one setting.
class StrategyConfig {
 public:
  // Takes "breaker" or "breaker:timeout=10,failures=3". What is left out is at its best from the
  // sweep. Throws std::invalid_argument.
  explicit StrategyConfig(std::string_view text);

  std::string_view arm() const;
  std::string setting() const;  // Whole, and in the form that the constructor takes.
  std::unique_ptr<Strategy> start(const Strategy::Ground& ground) const;

  // This arm at each setting that the sweep tries.
  std::vector<StrategyConfig> sweep() const;

  struct Recipe;

 private:
  const Recipe* recipe_;
  Strategy::Setting setting_;
};

// In the order of the reports.
std::vector<std::string> arm_names();
// Whether it is one of the four that use nothing of precog's.
bool is_rival(std::string_view arm);

}  // namespace precog::drill
