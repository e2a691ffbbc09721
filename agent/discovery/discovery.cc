#include "agent/discovery/discovery.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"

namespace precog::agent {
namespace {

using SourceKind = TopologySource::Kind;

constexpr Duration look_for_changes_every = 250ms;
// Subscribers wait for the first snapshot meanwhile.
constexpr Duration patience_at_start = 500ms;

// Several databases of one server are one shard.
RedisAddress whole_server(RedisAddress address) {
  address.database = 0;
  return address;
}

std::vector<DiscoveredServer> given_shards(const AgentOptions& options, LoginFactory& logins) {
  std::vector<DiscoveredServer> sightings;
  for (const auto& url : options.redis) {
    const RedisAddress address = whole_server(parse_redis_address(url));
    sightings.push_back({.settings = logins(address), .names = {address.endpoint}});
  }
  return sightings;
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
      ready_by_{clock_now() + patience_at_start},
      timer_{loop} {
  follow_changes();
}

void Discovery::configure(const AgentOptions& options, DiscoveryPlan plan) {
  options_ = options;
  plan_ = std::move(plan);
  auto former = std::exchange(scouts_, {});
  for (const Seed& seed : plan_.seeds) {
    const std::string name = SeedWatcher::name_of(seed);
    scouts_.insert(former.extract(name));
    if (auto& scout = scouts_[name]) {
      scout->log_in_as(seed);
    } else {
      scout = std::make_unique<SeedWatcher>(loop_, seed, sink_, [this] { tell(); });
    }
  }
  tell();
}

void Discovery::tell() {
  // The discovered come first, since the address that a server announces is the one in use.
  std::vector<DiscoveredServer> sightings;
  for (const auto& [name, scout] : scouts_) scout->add_sightings(sightings);
  sightings.insert(sightings.end(), plan_.given.begin(), plan_.given.end());
  for (DiscoveredServer& sighting : sightings)
    sighting.resolved = addresses_.find(sighting.names.front());
  addresses_.forget_unused();
  listener_(identify_shards(sightings, plan_.host, options_));
  tell_if_ready();
}

void Discovery::tell_if_ready() {
  const auto has_reported = [](const auto& named) { return named.second->has_reported(); };
  if (on_ready_ && (clock_now() >= ready_by_ || std::ranges::all_of(scouts_, has_reported))) {
    std::exchange(on_ready_, nullptr)();
  }
}

void Discovery::follow_changes() {
  timer_.expires_after(look_for_changes_every);
  timer_.async_wait([this](asio::error_code error) {
    if (error) return;
    if (addresses_.refresh(clock_now())) tell();
    for (const auto& [name, scout] : scouts_) scout->mend();
    tell_if_ready();
    follow_changes();
  });
}

}  // namespace precog::agent
