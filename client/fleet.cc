#include "client/fleet.h"

#include "client/require.h"

namespace precog::client {
namespace {

std::vector<std::string> all_addresses(const StoreOptions& options) {
  std::vector<std::string> addresses;
  for (const ShardAddresses& shard : options.shards) {
    addresses.push_back(shard.primary);
    addresses.insert(addresses.end(), shard.replicas.begin(), shard.replicas.end());
  }
  return addresses;
}

std::map<std::string, Pool> make_pools(const StoreOptions& options) {
  std::map<std::string, Pool> pools;
  std::optional<TlsContext> tls;
  for (const auto& text : all_addresses(options)) {
    const RedisAddress address = parse_redis_address(text);
    if (address.tls && !tls) tls.emplace(options.tls);
    const auto added = pools.try_emplace(address.endpoint.name(), ConnectionSettings{address, tls},
                                         options.connections);
    require(added.second, "a server is listed twice");
  }
  return pools;
}

}  // namespace

Fleet::Fleet(const StoreOptions& options)
    : pools_{make_pools(options)},
      gate_{all_addresses(options), gate_options(options.gate)},
      router_{options.arrangement, make_routes(options)} {}

GateOptions Fleet::gate_options(GateOptions options) {
  options.on_cut = [this, theirs = options.on_cut](const std::string& shard, Scopes scopes) {
    if (!scopes.empty()) pools_.at(shard).release_waiters();
    if (theirs) theirs(shard, scopes);
  };
  return options;
}

std::vector<Route> Fleet::make_routes(const StoreOptions& options) {
  const auto add_node = [&](const std::string& address) {
    ShardGate& gate = gate_.shard(address);
    return &nodes_.emplace_back(gate, pools_.at(gate.name()), options.attempt_timeout);
  };
  std::vector<Route> routes;
  for (const ShardAddresses& shard : options.shards) {
    const Node* primary = add_node(shard.primary);
    routes.push_back({.name = primary->gate().name(), .primary = primary});
    for (const auto& replica : shard.replicas) routes.back().replicas.push_back(add_node(replica));
  }
  return routes;
}

}  // namespace precog::client
