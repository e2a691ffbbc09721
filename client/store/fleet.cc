#include "client/store/fleet.h"

#include <algorithm>
#include <set>

#include "client/store/discovery.h"
#include "common/require.h"

namespace precog::client {
namespace {

constexpr std::size_t most_guests = 64;
// The rest of a call's time is for the call, or for its fallback.
constexpr double share_for_topology = 0.6;

}  // namespace

Fleet::Fleet(const StoreOptions& options) : options_{options}, gate_{{}, gate_options()} {
  layout_.publish(std::make_unique<Layout>(Layout{
      .router = Router{std::vector<Route>{}, "the topology is not known yet"}, .awaited = true}));
  if (!options.shards.empty()) {
    arrange_shards();
    return;
  }
  const SentinelOptions& sentinel = options.sentinel;
  TopologySource& source = source_.emplace(TopologySource{
      .kind = is_cluster() ? TopologySource::Kind::cluster : TopologySource::Kind::sentinel,
      .set = sentinel.set,
      .spread = true});
  for (const auto& seed : is_cluster() ? options.cluster : sentinel.addresses) {
    source.seeds.push_back(settings_for(seed));
    if (!is_cluster()) source.seeds.back().password = nullptr;  // A Sentinel has its own.
  }
  login_ = source.seeds.front();
  login_.password = options.password;
  if (is_cluster()) {
    require(login_.address.database == 0, "a Cluster has only database 0");
  } else {
    login_.address.user = sentinel.user;
    login_.address.password = sentinel.password;
    login_.address.database = sentinel.database;
  }
  const std::lock_guard lock{discovery_mutex_};
  discovery_ = std::make_unique<Discovery>(*this, source);
}

Fleet::~Fleet() {
  std::unique_ptr<Discovery> ending;  // Destroyed after the lock is released.
  const std::lock_guard lock{discovery_mutex_};
  ending = std::move(discovery_);
}

bool Fleet::partitioned() const {
  return is_cluster() ||
         (options_.shards.size() > 1 && options_.arrangement != Arrangement::replicated_cache);
}

Fleet::View Fleet::view(const routing::TimeBudget& budget) {
  if (View latest = view(); !latest->awaited) return latest;
  std::unique_lock lock{arranging_};
  arranged_.wait_until(lock, budget.at(share_for_topology), [&] { return !view()->awaited; });
  return view();
}

std::shared_ptr<Node> Fleet::find(const std::string& name) {
  const View layout = view();
  const auto found = layout->nodes.find(name);
  return found == layout->nodes.end() ? nullptr : found->second;
}

void Fleet::refresh_soon() { discovery_->refresh_soon(); }

void Fleet::arrange(const std::vector<Group>& groups, const std::string& error) {
  const std::lock_guard lock{arranging_};
  groups_ = groups;
  guests_.clear();
  publish_groups(error);
  arranged_.notify_all();
}

void Fleet::invite(const Endpoint& endpoint) {
  const std::lock_guard lock{arranging_};
  if (find(endpoint.name()) || guests_.size() >= most_guests) return;
  guests_.push_back(endpoint);
  publish_groups("");
}

GateOptions Fleet::gate_options() {
  GateOptions options = options_.gate;
  options.on_cut = [this](const std::string& shard, Scopes scopes) {
    if (const auto node = find(shard); node && !scopes.empty()) node->release_waiters();
    if (options_.gate.on_cut) options_.gate.on_cut(shard, scopes);
  };
  options.on_verdict = [this](const std::string& shard, const Verdict& verdict) {
    if (const std::lock_guard lock{discovery_mutex_}; discovery_) discovery_->note(shard, verdict);
    if (options_.gate.on_verdict) options_.gate.on_verdict(shard, verdict);
  };
  return options;
}

void Fleet::arrange_shards() {
  std::vector<ConnectionSettings> servers;
  for (const ShardAddresses& shard : options_.shards) {
    servers.push_back(settings_for(shard.primary));
    for (const auto& replica : shard.replicas) servers.push_back(settings_for(replica));
  }
  Nodes nodes = enrol(servers);
  require(nodes.size() == servers.size(), "a server is listed twice");
  auto server = servers.begin();
  const auto next_node = [&] { return nodes.at(server++->address.endpoint.name()).get(); };
  std::vector<Route> routes;
  for (const ShardAddresses& shard : options_.shards) {
    const Node* primary = next_node();
    routes.push_back({.name = primary->gate().name(), .primary = primary});
    std::generate_n(std::back_inserter(routes.back().replicas), shard.replicas.size(), next_node);
  }
  layout_.publish(
      std::make_unique<Layout>(std::move(nodes), Router{options_.arrangement, std::move(routes)}));
}

ConnectionSettings Fleet::settings_for(std::string_view text) {
  const RedisAddress address = parse_redis_address(text);
  if (address.tls && !tls_) tls_.emplace(options_.tls);
  return {.address = address, .tls = tls_, .password = options_.password};
}

// The nodes of these servers, and no others. One that is known keeps its gate and its connections.
Fleet::Nodes Fleet::enrol(const std::vector<ConnectionSettings>& servers) {
  std::vector<std::string> names;
  names.reserve(servers.size());
  for (const auto& server : servers) names.push_back(server.address.endpoint.name());
  const auto gates = gate_.set_shards(names);
  Nodes nodes;
  for (std::size_t index = 0; index < servers.size(); ++index) {
    auto node = find(names[index]);
    if (!node) {
      node = std::make_shared<Node>(gates[index], servers[index], options_.connections,
                                    options_.attempt_timeout);
    }
    nodes.emplace(names[index], std::move(node));
  }
  return nodes;
}

void Fleet::publish_groups(const std::string& error) {
  std::vector<ConnectionSettings> servers;
  const auto list = [&](const Endpoint& at) { servers.emplace_back(login_).address.endpoint = at; };
  for (const Group& group : groups_) {
    list(group.primary.endpoint);
    for (const Member& replica : group.replicas) list(replica.endpoint);
  }
  std::ranges::for_each(guests_, list);
  const Nodes nodes = enrol(servers);

  std::vector<Route> routes;
  std::set<const Node*> primaries;
  for (const Group& group : groups_) {
    if (is_cluster() && group.slots.empty()) continue;
    const std::string name = group.primary.endpoint.name();
    Route& route = routes.emplace_back(Route{.name = name, .primary = nodes.at(name).get()});
    route.slots = is_cluster() ? group.slots : std::vector<SlotRange>{{0, slot_count - 1}};
    route.in_cluster = is_cluster();
    primaries.insert(route.primary);
    for (const Member& replica : group.replicas) {
      if (!replica.failed) route.replicas.push_back(nodes.at(replica.endpoint.name()).get());
    }
  }
  const View before = view();
  const std::string unserved = groups_.empty() ? error : "no node serves the key's slot";
  layout_.publish(std::make_unique<Layout>(nodes, Router{std::move(routes), unserved}));

  // Only now, so that the calls that this releases find the new routes.
  for (const auto& [name, node] : nodes) {
    if (primaries.contains(node.get())) node->set_deposed(false);
  }
  for (const Route& route : before->router.routes()) {
    if (!primaries.contains(route.primary)) before->nodes.at(route.name)->set_deposed(true);
  }
}

}  // namespace precog::client
