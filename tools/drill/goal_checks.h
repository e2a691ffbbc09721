#pragma once

#include <string>
#include <vector>

#include "tools/drill/results.h"

namespace precog::drill {

// One of precog's targets, what was measured, and whether that meets it.
struct GoalCheck {
  std::string aim;
  std::string measured;
  bool met = false;
};

// Checks each target that these results cover. Either list may be partial or empty.
std::vector<GoalCheck> check_targets(const Results& contest, const Results& sweep);

}  // namespace precog::drill
