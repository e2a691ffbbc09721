#pragma once

#include <sys/socket.h>

#include <set>
#include <string>
#include <vector>

#include "agent/options.h"

namespace precog::agent {

// What this machine is called. Hosts are spelled as in an Endpoint.
struct ThisHost {
  std::vector<std::string> names;    // Those that its clients are likely to use, the best first.
  std::set<std::string> interfaces;  // Every address that it has.
  bool has_remote_clients = false;   // To whom a loopback address means another machine.

  bool has(const Endpoint& endpoint) const;
};

ThisHost describe_this_host(const AgentOptions& options);

// The numeric host of an IPv4 or IPv6 address. Empty for another kind.
std::string numeric_host(const sockaddr& address);

}  // namespace precog::agent
