#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/options.h"

namespace precog::agent {

// What this machine is called. Hosts are spelled as in an Endpoint.
struct ThisHost {
  std::vector<std::string> names;    // Those that its clients are likely to use, the best first.
  std::set<std::string> interfaces;  // Every address that it has.
  bool has_remote_clients = false;   // If so, a loopback address is no name to give them.

  bool has(const Endpoint& endpoint) const;
};

ThisHost describe_this_host(const AgentOptions& options);

// The name by which the page and the alerts identify this agent.
std::string host_name();

}  // namespace precog::agent
