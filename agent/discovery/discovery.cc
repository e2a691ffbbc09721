#include "agent/discovery/discovery.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"

namespace precog::agent {
namespace {

using SourceKind = TopologySource::Kind;

constexpr Duration look_for_changes_every = 250ms;
// Short, because subscribers wait this long for their first snapshot.
constexpr Duration longest_wait_at_start = 500ms;

// Several databases of one server are one shard.
RedisAddress whole_server(RedisAddress address) {
  address.database = 0;
  return address;
}

std::vector<DiscoveredServer> given_shards(const AgentOptions& options, LoginFactory& logins) {
  std::vector<DiscoveredServer> servers;
  for (const auto& url : options.redis) {
    const RedisAddress address = whole_server(parse_redis_address(url));
    servers.push_back({.settings = logins(address), .names = {address.endpoint}});
  }
  return servers;
}

std::vector<Seed> seeds_of(const AgentOptions& options, LoginFactory& logins) {
  std::vector<Seed> seeds;
  for (const auto& url : options.cluster) {
    const RedisAddress address = whole_server(parse_redis_address(url));
    seeds.push_back({SourceKind::cluster, address, logins(address)});
  }
  const bool servers_have_password =
      !options.credentials.password.empty() || !options.credentials.password_file.empty();
  for (const auto& url : options.sentinel) {
    const RedisAddress address = whole_server(parse_sentinel_address(url));
    const RedisAddress bare{.endpoint = address.endpoint, .tls = address.tls};
    seeds.push_back(
        {SourceKind::sentinel, address, logins(servers_have_password ? bare : address)});
  }
  return seeds;
}

}  // namespace

DiscoveryPlan plan_discovery(const AgentOptions& options, LoginFactory& logins) {
  DiscoveryPlan plan{given_shards(options, logins), seeds_of(options, logins),
                     describe_this_host(options)};
  if (!plan.seeds.empty()) return plan;
  if (options.local) throw std::invalid_argument{"--local needs --cluster or --sentinel"};
  check_deadlines(identify_shards(plan.given, plan.host, options), options);
  return plan;
}

Discovery::Discovery(asio::io_context& loop, VerdictSink& sink, Listener listener,
                     std::function<void()> on_ready)
    : loop_{loop},
      sink_{sink},
      listener_{std::move(listener)},
      on_ready_{std::move(on_ready)},
      ready_by_{clock_now() + longest_wait_at_start},
      timer_{loop} {
  poll_for_changes();
}

void Discovery::configure(const AgentOptions& options, DiscoveryPlan plan) {
  options_ = options;
  plan_ = std::move(plan);
  auto former = std::exchange(seed_watchers_, {});
  for (const Seed& seed : plan_.seeds) {
    const std::string name = SeedWatcher::name_of(seed);
    seed_watchers_.insert(former.extract(name));
    if (auto& watcher = seed_watchers_[name]) {
      watcher->set_credentials(seed);
    } else {
      watcher = std::make_unique<SeedWatcher>(loop_, seed, sink_, [this] { notify(); });
    }
  }
  notify();
}

void Discovery::notify() {
  // Discovered servers come first, so that a shard is named by the address that it announces.
  std::vector<DiscoveredServer> servers;
  for (const auto& [name, watcher] : seed_watchers_) watcher->add_servers(servers);
  servers.append_range(plan_.given);
  for (DiscoveredServer& server : servers) server.resolved = addresses_.find(server.names.front());
  addresses_.forget_unused();
  listener_(identify_shards(servers, plan_.host, options_));
  notify_if_ready();
}

void Discovery::notify_if_ready() {
  const auto has_reported = [](const auto& named) { return named.second->has_reported(); };
  if (on_ready_ &&
      (clock_now() >= ready_by_ || std::ranges::all_of(seed_watchers_, has_reported))) {
    std::exchange(on_ready_, nullptr)();
  }
}

void Discovery::poll_for_changes() {
  timer_.expires_after(look_for_changes_every);
  timer_.async_wait([this](asio::error_code error) {
    if (error) return;
    if (addresses_.refresh(clock_now())) notify();
    for (const auto& [name, watcher] : seed_watchers_) watcher->restart_if_needed();
    notify_if_ready();
    poll_for_changes();
  });
}

}  // namespace precog::agent
