#pragma once

#include <string>
#include <vector>

#include "tools/drill/results.h"

namespace precog::drill {

// Something that precog is meant to achieve, and how it did.
struct Target {
  std::string aim;
  std::string measured;
  bool met = false;
};

// Those that these results can settle; either list may be partial or empty.
std::vector<Target> judge_targets(const Results& contest, const Results& sweep);

}  // namespace precog::drill
