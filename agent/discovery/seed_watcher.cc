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

// A change of role does not wait for this: each server is asked its own.
constexpr auto ask_every = 1s;

std::vector<ConnectionSettings> logins_to_try(const Seed& seed) {
  if (seed.kind == Kind::cluster) return {seed.servers};
  ConnectionSettings as_given = seed.servers;
  as_given.address = seed.address;
  as_given.password = nullptr;
  // A Sentinel often has no password, and else usually has that of its servers.
  const bool servers_have_password =
      seed.servers.password || !seed.servers.address.password.empty();
  if (!seed.address.password.empty() || !servers_have_password) return {as_given};
  return {as_given, seed.servers};
}

}  // namespace

SeedWatcher::SeedWatcher(asio::io_context& loop, Seed seed, VerdictSink& sink,
                         std::function<void()> on_news)
    : loop_{loop}, seed_{std::move(seed)}, sink_{sink}, on_news_{std::move(on_news)} {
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

void SeedWatcher::log_in_as(Seed seed) {
  seed_ = std::move(seed);
  // A new watcher knows fewer servers to ask, so one that works is left alone.
  has_new_login_ = true;
  mend();
}

void SeedWatcher::mend() {
  if (!watcher_ || (failing_ && has_new_login_)) watch();
}

void SeedWatcher::watch() {
  has_new_login_ = false;
  const auto on_loop = [this](auto handler) {
    return [&loop = loop_, guarded = lifetime_.guard(handler)](const auto& news) {
      asio::post(loop, std::bind_front(guarded, news));
    };
  };
  TopologySource source{.kind = seed_.kind,
                        .seeds = logins_to_try(seed_),
                        .set = seed_.address.group,
                        .period = ask_every};
  // The seed may be long gone.
  for (const Group& group : seed_.kind == Kind::cluster ? topology_.groups : std::vector<Group>{}) {
    source.seeds.push_back(sighting_of(group.primary, group).settings);
  }
  const auto on_error = on_loop([this](const std::string& reason) { fail(reason); });
  try {
    watcher_.emplace(std::move(source), on_loop([this](const Topology& news) { take(news); }),
                     on_error);
  } catch (const std::system_error& error) {  // It is out of descriptors or threads.
    if (!failing_) on_error(std::format("cannot ask {}: {}", name_of(seed_), error.what()));
  }
}

void SeedWatcher::take(const Topology& topology) {
  if (std::exchange(failing_, false)) {
    log::info(name_of(seed_) + " answers again");
    sink_.withdraw(name_of(seed_));
  }
  topology_ = topology;
  // A distant seed may be a balancer, and so names no one node.
  const bool seed_spoke = topology.asked == seed_.address.endpoint && topology.asked.is_local();
  for (const Group& group : topology.groups) {
    if (seed_spoke && group.primary.answered) seed_announces_ = group.primary.endpoint;
    for (const Member& replica : group.replicas) {
      if (seed_spoke && replica.answered) seed_announces_ = replica.endpoint;
    }
  }
  on_news_();
}

void SeedWatcher::fail(const std::string& reason) {
  failing_ = true;
  log::warn(reason);
  PublishThrottle throttle{{.shard = name_of(seed_)}};
  sink_.publish(*throttle.consider(clock_now(), {.cause = "discovery", .evidence = reason}));
  on_news_();
}

void SeedWatcher::add_sightings(std::vector<DiscoveredServer>& sightings) const {
  for (const Group& group : topology_.groups) {
    sightings.push_back(sighting_of(group.primary, group));
    for (const Member& replica : group.replicas) sightings.push_back(sighting_of(replica, group));
  }
}

DiscoveredServer SeedWatcher::sighting_of(const Member& member, const Group& group) const {
  const std::string& label = seed_.kind == Kind::cluster ? seed_.address.group : group.name;
  DiscoveredServer sighting{.settings = seed_.servers,
                            .names = {member.endpoint},
                            .cluster = label.empty() ? name_of(seed_) : label};
  for (const auto& name : member.other_names) {
    sighting.names.push_back(parse_redis_address(name).endpoint);
  }
  // Behind NAT, the address that a node announces may not work from beside it.
  if (member.endpoint == seed_announces_) {
    sighting.names.push_back(seed_.address.endpoint);
  } else {
    sighting.settings.address.endpoint = member.endpoint;
  }
  return sighting;
}

}  // namespace precog::agent
