#include "client/store/topology_follower.h"

#include "client/store/batch_runner.h"
#include "common/clock.h"
#include "common/require.h"
#include "proto/causes.h"
#include "routing/replication_info.h"

namespace precog::client {
namespace {

constexpr std::size_t max_redirect_targets = 64;
constexpr Duration confirm_timeout = 500ms;
constexpr Duration confirm_retry = 100ms;

TopologySource source_of(const StoreOptions& options, ServerRegistry& registry) {
  const bool is_cluster = !options.cluster.empty();
  TopologySource source{
      .kind = is_cluster ? TopologySource::Kind::cluster : TopologySource::Kind::sentinel,
      .set = options.sentinel.set,
      .spread = true};
  for (const auto& seed : is_cluster ? options.cluster : options.sentinel.addresses) {
    source.seeds.push_back(registry.settings_for(seed));
    if (!is_cluster) source.seeds.back().password = nullptr;  // A Sentinel has its own.
  }
  return source;
}

ConnectionSettings login_of(const StoreOptions& options, ServerRegistry& registry) {
  if (!options.cluster.empty()) {
    ConnectionSettings login = registry.settings_for(options.cluster.front());
    require(login.address.database == 0, "a Cluster has only database 0");
    return login;
  }
  const SentinelOptions& sentinel = options.sentinel;
  ConnectionSettings login = registry.settings_for(sentinel.addresses.front());
  login.address.user = sentinel.user;
  login.address.password = sentinel.password;
  login.address.database = sentinel.database;
  return login;
}

}  // namespace

template <typename Change>
void TopologyFollower::wake_after(Change change) {
  const Lock lock{mutex_};
  change();
  if (topology_changed_ || roles_changed_ || refreshed_) changed_.notify_one();
}

TopologyFollower::TopologyFollower(const StoreOptions& options, ServerRegistry& registry)
    : registry_{registry},
      is_cluster_{!options.cluster.empty()},
      login_{login_of(options, registry)},
      watcher_{source_of(options, registry),
               [this](const Topology& topology) {
                 wake_after([&] {
                   promotions_.set_topology(topology);
                   error_.clear();
                   topology_changed_ = true;
                 });
               },
               [this](const std::string& error) {
                 wake_after([&] {
                   error_ = error;
                   topology_changed_ = true;
                 });
               },
               [this] { wake_after([&] { refreshed_ = true; }); }} {
  // The thread must not publish servers, whose verdicts then come, before the listener is set.
  const std::lock_guard lock{publish_mutex_};
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
  registry_.set_verdict_listener([this](const std::string& server, const Verdict& verdict) {
    // The gate may overrule this cut on the topology's word, which must therefore be recent.
    const bool is_deposed =
        verdict.cause == deposed_cause ||
        std::ranges::contains(verdict.other_cuts, deposed_cause, &OtherCut::cause);
    if (is_deposed && verdict.cuts(Scope::writes)) refresh_soon();
    wake_after([&] { roles_changed_ |= promotions_.observe(server, verdict); });
  });
}

TopologyFollower::~TopologyFollower() { registry_.set_verdict_listener({}); }

void TopologyFollower::add_redirect_target(const Endpoint& endpoint) {
  // The usual target is known already, and its caller should not wait for a table being published.
  if (registry_.find(endpoint.name())) return;
  const std::lock_guard lock{publish_mutex_};
  if (registry_.find(endpoint.name()) || redirect_targets_.size() >= max_redirect_targets) return;
  redirect_targets_.push_back(endpoint);
  publish_table("");
}

void TopologyFollower::run(const std::stop_token& stop) {
  const auto has_work = [&] { return topology_changed_ || roles_changed_ || refreshed_; };
  for (bool all_answered = true;;) {
    Lock lock{mutex_};
    if (all_answered) {
      changed_.wait(lock, stop, has_work);
    } else {
      changed_.wait_for(lock, stop, confirm_retry, has_work);
    }
    if (stop.stop_requested()) return;
    roles_changed_ = false;
    all_answered = confirm_promotions(lock);
    auto groups = promotions_.groups();
    const bool is_new_topology = std::exchange(topology_changed_, false);
    const bool was_refreshed = std::exchange(refreshed_, false);
    const std::string error = error_;
    lock.unlock();

    const std::lock_guard publishing{publish_mutex_};
    if (is_new_topology || groups != published_groups_) {
      published_groups_ = std::move(groups);
      redirect_targets_.clear();
      publish_table(error);
    }
    confirm_primaries(error.empty(), was_refreshed);
  }
}

// Any news may withdraw a confirmation, but only a new answer gives one.
void TopologyFollower::confirm_primaries(bool is_topology_current, bool was_refreshed) {
  const auto table = registry_.snapshot();
  for (const auto& [name, server] : table->servers) {
    const bool is_named =
        is_topology_current && std::ranges::contains(table->router.routes(), name, &Route::name);
    if (!is_named || was_refreshed) server->gate().confirm_primary(is_named);
  }
}

// Returns false if a candidate did not answer.
bool TopologyFollower::confirm_promotions(Lock& lock) {
  bool all_answered = true;
  for (const std::string& name : promotions_.candidates()) {
    watcher_.refresh_soon();
    // A Cluster node need not be asked: unless it serves the slot, it refuses a write with MOVED.
    if (is_cluster_) {
      promotions_.confirm(name, true);
      continue;
    }
    lock.unlock();
    Result info{.reason = Reason::connection};
    if (const auto server = registry_.find(name)) {
      const auto now = clock_now();
      info = try_once(*server, std::array<std::string_view, 1>{"INFO"}, Scope::reads,
                      {now, now + confirm_timeout});
    }
    lock.lock();
    if (info.reason == Reason::none)
      promotions_.confirm(name, routing::was_promoted(info.reply.text));
    all_answered &= info.reason == Reason::none;
  }
  return all_answered;
}

// `error` says why there are no groups, if there are none.
void TopologyFollower::publish_table(const std::string& error) {
  std::vector<ConnectionSettings> settings;
  const auto add = [&](const Endpoint& at) { settings.emplace_back(login_).address.endpoint = at; };
  for (const Group& group : published_groups_) {
    add(group.primary.endpoint);
    for (const Member& replica : group.replicas) add(replica.endpoint);
  }
  std::ranges::for_each(redirect_targets_, add);
  Servers servers = registry_.set_servers(settings);

  std::vector<Route> routes;
  std::vector<std::vector<SlotRange>> slots;
  for (const Group& group : published_groups_) {
    if (is_cluster_ && group.slots.empty()) continue;
    slots.push_back(is_cluster_ ? group.slots : std::vector<SlotRange>{{0, slot_count - 1}});
    Route& route = routes.emplace_back(servers.at(group.primary.endpoint.name())->direct_route());
    for (const Member& replica : group.replicas) {
      if (!replica.failed) route.replicas.push_back(servers.at(replica.endpoint.name()).get());
    }
  }
  const std::string unserved = published_groups_.empty() ? error : "no node serves the key's slot";
  registry_.publish({std::move(servers), KeyRouter{std::move(routes), slots, unserved}});
}

}  // namespace precog::client
