#pragma once

namespace precog::models {

// How much of a resource is in use, and how much may be.
struct ResourceUsage {
  double level = 0;
  double limit = 0;
};

}  // namespace precog::models
