#include "client/store/server_registry.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/require.h"

namespace precog::client {
namespace {

// The rest of a call's time is for the call itself, or for its fallback.
constexpr double share_for_topology = 0.6;

std::string name_of(const ConnectionSettings& server) { return server.address.endpoint.name(); }

}  // namespace

ServerRegistry::ServerRegistry(const StoreOptions& options)
    : options_{options}, gate_{{}, gate_options()} {
  table_.publish(std::make_unique<RoutingTable>(RoutingTable{
      .router = KeyRouter{{}, {}, "the topology is not known yet"}, .is_placeholder = true}));
  if (!options.shards.empty()) publish_fixed_shards();
}

ServerRegistry::Snapshot ServerRegistry::snapshot(const routing::TimeBudget& budget) {
  if (Snapshot table = snapshot(); !table->is_placeholder) return table;
  std::unique_lock lock{publish_mutex_};
  published_.wait_until(lock, budget.at(share_for_topology),
                        [&] { return !snapshot()->is_placeholder; });
  return snapshot();
}

std::shared_ptr<Server> ServerRegistry::find(const std::string& name) {
  const Snapshot table = snapshot();
  const auto found = table->servers.find(name);
  return found == table->servers.end() ? nullptr : found->second;
}

ConnectionSettings ServerRegistry::settings_for(std::string_view address) {
  const RedisAddress parsed = parse_redis_address(address);
  if (parsed.tls && !tls_) tls_.emplace(options_.tls);
  return {.address = parsed, .tls = tls_, .password = options_.password};
}

Servers ServerRegistry::set_servers(const std::vector<ConnectionSettings>& settings) {
  const auto gates =
      gate_.set_shards(settings | std::views::transform(name_of) | std::ranges::to<std::vector>());
  Servers servers;
  for (const auto& [setting, gate] : std::views::zip(settings, gates)) {
    auto server = find(gate->name());
    if (!server) {
      server = std::make_shared<Server>(gate, setting, options_.connections,
                                        options_.attempt_timeout, !options_.cluster.empty());
    }
    servers.emplace(gate->name(), std::move(server));
  }
  return servers;
}

void ServerRegistry::publish(RoutingTable table) {
  const Snapshot before = snapshot();
  {
    const std::lock_guard lock{publish_mutex_};
    table_.publish(std::make_unique<RoutingTable>(std::move(table)));
  }
  published_.notify_all();

  // This comes last, so that the calls that it releases find the new routes.
  const Snapshot after = snapshot();
  std::set<routing::Node*> primaries;
  for (const Route& route : after->router.routes()) {
    primaries.insert(route.primary);
    server_of(route.primary).set_deposed(false);
  }
  for (const Route& route : before->router.routes()) {
    if (!primaries.contains(route.primary)) server_of(route.primary).set_deposed(true);
  }
}

void ServerRegistry::set_verdict_listener(VerdictListener listener) {
  const std::lock_guard lock{listener_mutex_};
  listener_ = std::move(listener);
}

GateOptions ServerRegistry::gate_options() {
  GateOptions options = options_.gate;
  options.on_cut = [this](const std::string& shard, Scopes scopes) {
    // A cut that lifts matters too: a call may be waiting because it was not allowed to connect.
    if (const auto server = find(shard)) server->pool().release_waiters();
    if (options_.gate.on_cut) options_.gate.on_cut(shard, scopes);
  };
  options.on_verdict = [this](const std::string& shard, const Verdict& verdict) {
    if (const std::lock_guard lock{listener_mutex_}; listener_) listener_(shard, verdict);
    if (options_.gate.on_verdict) options_.gate.on_verdict(shard, verdict);
  };
  return options;
}

void ServerRegistry::publish_fixed_shards() {
  std::vector<ConnectionSettings> settings;
  for (const ShardAddresses& shard : options_.shards) {
    settings.push_back(settings_for(shard.primary));
    for (const auto& replica : shard.replicas) settings.push_back(settings_for(replica));
  }
  Servers servers = set_servers(settings);
  require(servers.size() == settings.size(), "a server is listed twice");
  auto setting = settings.begin();
  const auto next_server = [&] { return servers.at(name_of(*setting++)).get(); };
  std::vector<Route> routes;
  for (const ShardAddresses& shard : options_.shards) {
    Route& route = routes.emplace_back(next_server()->direct_route());
    std::generate_n(std::back_inserter(route.replicas), shard.replicas.size(), next_server);
  }
  publish({std::move(servers), KeyRouter{options_.arrangement, std::move(routes)}});
}

}  // namespace precog::client
