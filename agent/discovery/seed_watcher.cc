#include "agent/discovery/seed_watcher.h"

#include <asio/post.hpp>
#include <format>
#include <utility>

#include "agent/log.h"
#include "agent/publish_throttle.h"
#include "common/clock.h"

namespace precog::agent {
namespace {

using Kind = TopologySource::Kind;

// A change of role is seen sooner than this, because each server is asked for its own.
constexpr auto ask_every = 1s;

std::vector<ConnectionSettings> logins_to_try(const Seed& seed) {
  if (seed.kind == Kind::cluster) return {seed.servers};
  ConnectionSettings as_given = seed.servers;
  as_given.address = seed.address;
  as_given.password = nullptr;
  as_given.on_login_rejected = nullptr;
  // A Sentinel often has no password, and else usually has that of its servers.
  const bool servers_have_password =
      seed.servers.password || !seed.servers.address.password.empty();
  if (!seed.address.password.empty() || !servers_have_password) return {as_given};
  return {as_given, seed.servers};
}

}  // namespace

SeedWatcher::SeedWatcher(asio::io_context& loop, Seed seed, VerdictSink& sink,
                         std::function<void()> on_change)
    : loop_{loop}, seed_{std::move(seed)}, sink_{sink}, on_change_{std::move(on_change)} {
  watch();
}

SeedWatcher::~SeedWatcher() {
  if (failing_) sink_.withdraw(name_of(seed_));
}

std::string SeedWatcher::name_of(const Seed& seed) {
  const std::string& group = seed.address.group;
  return (seed.kind == Kind::cluster ? "cluster:" : "sentinel:") + seed.address.endpoint.name() +
         (group.empty() ? "" : "/" + group);
}

void SeedWatcher::set_credentials(Seed seed) {
  seed_ = std::move(seed);
  // A new watcher knows fewer servers to ask, so one that works is left alone.
  has_new_login_ = true;
  restart_if_needed();
}

void SeedWatcher::restart_if_needed() {
  if (!watcher_ || (failing_ && has_new_login_)) watch();
}

void SeedWatcher::watch() {
  has_new_login_ = false;
  const auto on_loop = [this](auto handler) {
    return [&loop = loop_, guarded = lifetime_.guard(handler)](const auto& result) {
      asio::post(loop, std::bind_front(guarded, result));
    };
  };
  TopologySource source{.kind = seed_.kind,
                        .seeds = logins_to_try(seed_),
                        .set = seed_.address.group,
                        .period = ask_every};
  // Also ask the primaries already found, because the seed itself may be long gone.
  for (const Group& group : seed_.kind == Kind::cluster ? topology_.groups : std::vector<Group>{}) {
    source.seeds.push_back(server_of(group.primary, group).settings);
  }
  const auto report_error = on_loop([this](const std::string& reason) { on_error(reason); });
  try {
    watcher_.emplace(std::move(source),
                     on_loop([this](const Topology& result) { on_topology(result); }),
                     report_error);
  } catch (const std::system_error& error) {  // It is out of descriptors or threads.
    if (!failing_) report_error(std::format("cannot ask {}: {}", name_of(seed_), error.what()));
  }
}

void SeedWatcher::on_topology(const Topology& topology) {
  if (std::exchange(failing_, false)) {
    log::info(name_of(seed_) + " answers again");
    sink_.withdraw(name_of(seed_));
  }
  topology_ = topology;
  // Only a local seed is known to be one node. A remote one may be a load balancer.
  const bool seed_answered = topology.asked == seed_.address.endpoint && topology.asked.is_local();
  for (const Group& group : topology.groups) {
    if (seed_answered && group.primary.answered) seed_announced_as_ = group.primary.endpoint;
    for (const Member& replica : group.replicas) {
      if (seed_answered && replica.answered) seed_announced_as_ = replica.endpoint;
    }
  }
  on_change_();
}

void SeedWatcher::on_error(const std::string& reason) {
  failing_ = true;
  log::warn(reason);
  PublishThrottle throttle{{.shard = name_of(seed_)}};
  sink_.publish(*throttle.consider(clock_now(), {.cause = "discovery", .evidence = reason}));
  on_change_();
}

void SeedWatcher::add_servers(std::vector<DiscoveredServer>& servers) const {
  for (const Group& group : topology_.groups) {
    servers.push_back(server_of(group.primary, group));
    for (const Member& replica : group.replicas) servers.push_back(server_of(replica, group));
  }
}

DiscoveredServer SeedWatcher::server_of(const Member& member, const Group& group) const {
  const std::string& label = seed_.kind == Kind::cluster ? seed_.address.group : group.name;
  DiscoveredServer server{.settings = seed_.servers,
                          .names = {member.endpoint},
                          .cluster = label.empty() ? name_of(seed_) : label};
  const bool in_cluster = seed_.kind == Kind::cluster;
  if (!in_cluster || !group.slots.empty()) {
    server.listing = {group.primary.endpoint.name(), term_of(group), in_cluster};
  }
  if (!in_cluster) server.sentinel_logins = logins_to_try(seed_);
  for (auto& login : server.sentinel_logins) login.address.endpoint = topology_.asked;
  for (const auto& name : member.other_names) {
    server.names.push_back(parse_redis_address(name).endpoint);
  }
  // Behind NAT, the address that a node announces may not work from beside it.
  if (member.endpoint == seed_announced_as_) {
    server.names.push_back(seed_.address.endpoint);
  } else {
    server.settings.address.endpoint = member.endpoint;
  }
  return server;
}

}  // namespace precog::agent
