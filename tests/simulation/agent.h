#pragma once

#include <list>

#include "common/time.h"
#include "tests/simulation/stream.h"

namespace precog::simulation {

// A sidecar or a relay. Its engines, ledger, overrides and board are the product's, joined as the
// agent joins them.
class Agent {
 public:
  Agent(Stage& stage, Checker& checker, const Machine& machine);
  ~Agent();

  // A link from this agent, which owns it.
  Stream& link_to(const Machine& reader, Streams::Request request);
  std::list<Stream>& links() { return links_; }
  void add_upstream(Agent& upstream);

  void advance();
  // Unless `noticed`, its streams only fall silent.
  void kill(bool noticed);
  void drain(const Server& server, Duration length);
  void suspend(Duration length);

 private:
  class Process;

  Stage& stage_;
  Checker& checker_;
  const Machine& machine_;
  std::list<Stream> links_;
  std::vector<Stream*> upstreams_;
  std::unique_ptr<Process> process_;
};

}  // namespace precog::simulation
