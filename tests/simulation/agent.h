#pragma once

#include <memory>
#include <vector>

#include "tests/simulation/checker.h"

namespace precog::simulation {

// A sidecar or a relay. Its engines, UpstreamSupervisor, VerdictMerger, Overrides and VerdictCache
// are the product's, joined as the agent joins them.
class Agent {
 public:
  Agent(Environment& env, Checker& checker, const Machine& machine);
  ~Agent();

  const Machine& machine() const { return machine_; }
  void add_upstream(const Agent& upstream) { upstreams_.push_back(&upstream.machine_); }

  void advance();
  // Unless `noticed`, its subscribers' streams only fall silent.
  void kill(bool noticed);
  void drain(const SimulatedServer& server, Duration length);
  void suspend(Duration length);

 private:
  class Process;

  Environment& env_;
  Checker& checker_;
  const Machine& machine_;
  std::vector<const Machine*> upstreams_;
  std::unique_ptr<Process> process_;
};

}  // namespace precog::simulation
