#include "agent/discovery/identity.h"

#include <algorithm>
#include <map>

namespace precog::agent {
namespace {

bool is_plain_loopback(const Endpoint& endpoint) {
  return endpoint.host == "127.0.0.1" || endpoint.host == "localhost" || endpoint.host == "::1";
}

// A server on this machine nearly always answers at all of the machine's addresses, but two servers
// can share a port, each at an address of its own.
struct Names {
  std::vector<std::string> sure;
  std::vector<std::string> likely;  // Ends with loopback's.
  bool is_here = false;
};

Names names_of(const DiscoveredServer& sighting, const ThisHost& host) {
  std::vector endpoints = sighting.names;
  endpoints.insert(endpoints.end(), sighting.resolved.begin(), sighting.resolved.end());
  Names names;
  bool answers_for_host = false;
  for (const Endpoint& endpoint : endpoints) {
    names.sure.push_back(endpoint.name());
    std::ranges::copy(endpoint.aliases(), std::back_inserter(names.sure));
    names.is_here |= host.has(endpoint);
    const bool is_host = endpoint.is_local() ? is_plain_loopback(endpoint) : host.has(endpoint);
    answers_for_host |= is_host && endpoint.port == endpoints.front().port;
  }
  if (!answers_for_host) return names;
  const auto add = [&](const std::string& name) {
    names.likely.push_back(Endpoint{.host = name, .port = endpoints.front().port}.name());
  };
  std::ranges::for_each(host.names, add);
  add("127.0.0.1");
  add("localhost");
  return names;
}

// A Sentinel set's name need not be an address.
std::string as_shard_name(const std::string& key) {
  try {
    return parse_redis_address(key).endpoint.name();
  } catch (const std::invalid_argument&) {
    return key;
  }
}

bool is_named(const ShardSpec& spec, const std::string& name) {
  return name == spec.name || std::ranges::count(spec.aliases, name) > 0;
}

std::chrono::milliseconds deadline_of(const ShardSpec& spec, const AgentOptions& options) {
  std::chrono::milliseconds deadline = options.deadline;
  for (const auto& [key, own] : options.shard_deadlines) {
    const std::string name = as_shard_name(key);
    if (is_named(spec, name)) return own;
    if (key == spec.cluster) deadline = own;
  }
  return deadline;
}

class Merger {
 public:
  void count(const DiscoveredServer& sighting, const Names& names, bool prefer_likely) {
    const std::size_t index = find(names).value_or(specs_.size());
    if (index == specs_.size()) {
      specs_.push_back({.settings = sighting.settings, .cluster = sighting.cluster});
      for (const Endpoint& address : sighting.resolved) specs_.back().resolved += address.name();
    }
    for (const auto& name : names.sure) surely_.try_emplace(name, index);
    for (const auto& name : names.likely) probably_.try_emplace(name, index);
    const auto mention = [&](const std::string& name) { mentions_.emplace_back(name, index); };
    std::ranges::for_each(prefer_likely ? names.likely : names.sure, mention);
    std::ranges::for_each(prefer_likely ? names.sure : names.likely, mention);
  }

  std::vector<ShardSpec> specs() && {
    surely_.merge(probably_);
    for (const auto& [name, index] : mentions_) {
      ShardSpec& spec = specs_[index];
      if (surely_.at(name) != index || is_named(spec, name)) continue;
      (spec.name.empty() ? spec.name : spec.aliases.emplace_back()) = name;
    }
    return std::move(specs_);
  }

 private:
  using Owners = std::map<std::string, std::size_t>;

  // A likely name joins two sightings only if one of them is of plain loopback.
  std::optional<std::size_t> find(const Names& names) const {
    for (const auto& name : names.sure) {
      if (surely_.contains(name)) return surely_.at(name);
    }
    if (names.likely.empty()) return std::nullopt;
    const std::string& loopback = names.likely.back();
    const Owners& owners = std::ranges::count(names.sure, loopback) > 0 ? probably_ : surely_;
    return owners.contains(loopback) ? std::optional{owners.at(loopback)} : std::nullopt;
  }

  std::vector<ShardSpec> specs_;
  Owners surely_;
  Owners probably_;
  std::vector<std::pair<std::string, std::size_t>> mentions_;  // Each shard's best name first.
};

}  // namespace

std::vector<ShardSpec> identify_shards(const std::vector<DiscoveredServer>& sightings,
                                       const ThisHost& host, const AgentOptions& options) {
  Merger merger;
  for (const DiscoveredServer& sighting : sightings) {
    const Names names = names_of(sighting, host);
    const bool discovered = !sighting.cluster.empty();
    if (discovered && options.local && !names.is_here) continue;
    const bool is_private = is_plain_loopback(sighting.names.front());
    merger.count(sighting, names, is_private && !discovered && host.has_remote_clients);
  }
  auto specs = std::move(merger).specs();
  for (ShardSpec& spec : specs) spec.deadline = deadline_of(spec, options);
  return specs;
}

void check_deadlines(const std::vector<ShardSpec>& specs, const AgentOptions& options) {
  for (const auto& [key, deadline] : options.shard_deadlines) {
    const std::string name = as_shard_name(key);
    if (std::ranges::any_of(specs, [&](const ShardSpec& each) { return is_named(each, name); }))
      continue;
    // What did not parse may be a URL with a password.
    const bool quotable = name.find('@') == std::string::npos;
    throw std::invalid_argument{"--shard-deadline: no shard is named " + (quotable ? name : "so")};
  }
}

}  // namespace precog::agent
