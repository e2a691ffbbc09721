#pragma once

#include <map>
#include <vector>

#include "models/learned_state.h"
#include "models/sample.h"

namespace precog::agent {

// What a judge leaves to the one that replaces it.
struct Handover {
  models::LearnedState memory;
  std::vector<models::Sample> standing;
};

// Those of a shard's samples that are still in force, so that a new judge can carry on from here.
class LatestSamples {
 public:
  void note(const models::Sample& sample);
  // In the order in which to tell them.
  std::vector<models::Sample> samples() const;

 private:
  bool reached_ = false;
  std::map<std::size_t, models::Sample> readings_;  // The latest of each kind.
  std::optional<models::ConnectionStatus> contact_;
  std::optional<models::ProbePending> silence_;
};

}  // namespace precog::agent
