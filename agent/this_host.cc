#include "agent/this_host.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/utsname.h>

#include <algorithm>
#include <memory>

#include "common/printable.h"
#include "common/text.h"
#include "net/resolve.h"

namespace precog::agent {
namespace {

// In the kernel's order, which puts IPv4 first, and bridges made since boot after the real ones.
std::vector<std::string> interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, freeifaddrs};
  std::vector<std::string> addresses;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
      continue;
    std::string host = numeric_host(*each->ifa_addr);
    const bool link_local = host.starts_with("fe80:") || host.starts_with("169.254.");
    if (!host.empty() && !link_local) addresses.push_back(std::move(host));
  }
  return addresses;
}

}  // namespace

bool ThisHost::has(const Endpoint& endpoint) const {
  return endpoint.is_local() || interfaces.contains(endpoint.host) ||
         std::ranges::contains(names, endpoint.host);
}

ThisHost describe_this_host(const AgentOptions& options) {
  const auto addresses = interface_addresses();
  const Endpoint listen =
      parse_agent_address(options.listen.empty() ? default_agent_address : options.listen);
  ThisHost host{.interfaces = {addresses.begin(), addresses.end()},
                .has_remote_clients = !listen.is_local() || !options.announce.empty()};
  for (const auto& name : options.announce) host.names.push_back(parse_host(name));
  if (!host.names.empty()) return host;

  if (!listen.is_local() && listen.host != "0.0.0.0" && listen.host != "::") {
    host.names.push_back(listen.host);
  } else if (!addresses.empty()) {
    host.names.push_back(addresses.front());
  }
  host.names.push_back(lower_case(host_name()));
  return host;
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return printable(system.nodename);
}

}  // namespace precog::agent
