#include "agent/discovery/dns_cache.h"

#include <asio/ip/address.hpp>
#include <ranges>
#include <utility>

#include "net/connection_error.h"

namespace precog::agent {
namespace {

constexpr Duration repeat_after = 5s;

// One IPv4 and one IPv6 address are taken for one server.
std::vector<std::string> hosts_of_one_server(const std::vector<SocketAddress>& addresses) {
  std::map<int, std::string> by_family;
  for (const SocketAddress& address : addresses) {
    const std::string host = numeric_host(*address.get());
    if (by_family.try_emplace(address.storage.ss_family, host).first->second != host) return {};
  }
  return by_family | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace

std::vector<Endpoint> DnsCache::find(const Endpoint& endpoint) {
  asio::error_code is_a_name;
  asio::ip::make_address(endpoint.host, is_a_name);
  if (!is_a_name || endpoint.is_local()) return {};
  Entry& entry = entries_[endpoint.host];
  entry.used = true;
  std::vector<Endpoint> found;
  found.reserve(entry.hosts.size());
  for (const auto& host : entry.hosts) found.push_back({.host = host, .port = endpoint.port});
  return found;
}

void DnsCache::forget_unused() {
  std::erase_if(entries_, [](const auto& named) { return !named.second.used; });
  for (auto& [name, entry] : entries_) entry.used = false;
}

bool DnsCache::refresh(Instant now) {
  bool changed = false;
  for (auto& [name, entry] : entries_) {
    try {
      if (!entry.lookup.valid() && now >= entry.repeat_at) {
        entry.repeat_at = now + repeat_after;
        entry.lookup = resolve({.host = name});
      }
      if (!entry.lookup.valid() || entry.lookup.wait_for(0s) != std::future_status::ready) continue;
      const auto hosts = hosts_of_one_server(std::exchange(entry.lookup, {}).get());
      changed |= std::exchange(entry.hosts, hosts) != hosts;
    } catch (const ConnectionError&) {
      continue;  // The shard's own connection reports it.
    }
  }
  return changed;
}

}  // namespace precog::agent
