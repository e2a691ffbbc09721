#pragma once

#include <map>
#include <vector>

#include "models/learned_state.h"
#include "models/sample.h"

namespace precog::agent {

// What a shard's model passes to the one that replaces it.
struct Handover {
  models::LearnedState learned_state;
  std::vector<models::Sample> samples;
};

// The samples of one shard that are still current. A replacement model starts from them.
class LatestSamples {
 public:
  void note(const models::Sample& sample);
  // In the order in which a model must observe them.
  std::vector<models::Sample> samples() const;

 private:
  bool reached_ = false;
  std::map<std::size_t, models::Sample> readings_;  // The latest of each kind.
  std::optional<models::ConnectionStatus> connection_;
  std::optional<models::ProbePending> pending_;
};

}  // namespace precog::agent
