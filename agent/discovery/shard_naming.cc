#include "agent/discovery/shard_naming.h"

#include <algorithm>
#include <map>

namespace precog::agent {
namespace {

bool is_plain_loopback(const Endpoint& endpoint) {
  return endpoint.host == "127.0.0.1" || endpoint.host == "localhost" || endpoint.host == "::1";
}

// A server on this machine nearly always answers at all of the machine's addresses. Those are only
// likely names, because two servers can share a port, each at an address of its own.
struct ServerNames {
  std::vector<std::string> certain;
  std::vector<std::string> likely;  // The last is "localhost:PORT".
  bool is_on_this_host = false;
};

ServerNames names_of(const DiscoveredServer& server, const ThisHost& host) {
  std::vector endpoints = server.names;
  endpoints.append_range(server.resolved);
  ServerNames names;
  bool answers_for_host = false;
  for (const Endpoint& endpoint : endpoints) {
    names.certain.push_back(endpoint.name());
    names.certain.append_range(endpoint.aliases());
    names.is_on_this_host |= host.has(endpoint);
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
  return name == spec.name || std::ranges::contains(spec.aliases, name);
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

class ShardMerger {
 public:
  void add(const DiscoveredServer& server, const ServerNames& names, bool prefer_likely) {
    const std::size_t index = find(names).value_or(specs_.size());
    if (index == specs_.size()) {
      specs_.push_back({.settings = server.settings, .cluster = server.cluster});
      for (const Endpoint& address : server.resolved) specs_.back().resolved += address.name();
    }
    auto& listing = specs_[index].listing;
    if (server.listing && (!listing || server.listing->term.epoch > listing->term.epoch)) {
      listing = server.listing;
      specs_[index].sentinel_logins = server.sentinel_logins;
    }
    for (const auto& name : names.certain) certain_owners_.try_emplace(name, index);
    for (const auto& name : names.likely) likely_owners_.try_emplace(name, index);
    const auto mention = [&](const std::string& name) { mentions_.emplace_back(name, index); };
    std::ranges::for_each(prefer_likely ? names.likely : names.certain, mention);
    std::ranges::for_each(prefer_likely ? names.certain : names.likely, mention);
  }

  std::vector<ShardSpec> specs() && {
    certain_owners_.merge(likely_owners_);
    for (const auto& [name, index] : mentions_) {
      ShardSpec& spec = specs_[index];
      if (certain_owners_.at(name) != index || is_named(spec, name)) continue;
      (spec.name.empty() ? spec.name : spec.aliases.emplace_back()) = name;
    }
    for (ShardSpec& spec : specs_) {
      if (!spec.listing || !certain_owners_.contains(spec.listing->primary)) continue;
      spec.listing->primary = specs_[certain_owners_.at(spec.listing->primary)].name;
    }
    return std::move(specs_);
  }

 private:
  using Owners = std::map<std::string, std::size_t>;

  // The shard that these names belong to, if it is known. A likely name merges two mentions only if
  // one of them is of 127.0.0.1, ::1 or localhost.
  std::optional<std::size_t> find(const ServerNames& names) const {
    for (const auto& name : names.certain) {
      if (certain_owners_.contains(name)) return certain_owners_.at(name);
    }
    if (names.likely.empty()) return std::nullopt;
    const std::string& loopback = names.likely.back();
    const Owners& owners =
        std::ranges::contains(names.certain, loopback) ? likely_owners_ : certain_owners_;
    return owners.contains(loopback) ? std::optional{owners.at(loopback)} : std::nullopt;
  }

  std::vector<ShardSpec> specs_;
  Owners certain_owners_;
  Owners likely_owners_;
  std::vector<std::pair<std::string, std::size_t>> mentions_;  // Each shard's best name first.
};

}  // namespace

std::vector<ShardSpec> identify_shards(const std::vector<DiscoveredServer>& servers,
                                       const ThisHost& host, const AgentOptions& options) {
  ShardMerger merger;
  for (const DiscoveredServer& server : servers) {
    const ServerNames names = names_of(server, host);
    const bool discovered = !server.cluster.empty();
    if (discovered && options.local && !names.is_on_this_host) continue;
    const bool is_private = is_plain_loopback(server.names.front());
    merger.add(server, names, is_private && !discovered && host.has_remote_clients);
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
    const bool quotable = !name.contains('@');
    throw std::invalid_argument{"--shard-deadline: no shard is named " + (quotable ? name : "so")};
  }
}

}  // namespace precog::agent
