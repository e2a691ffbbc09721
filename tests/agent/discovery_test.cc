#include <catch2/catch.hpp>
#include <csignal>

#include "agent/discovery/shard_naming.h"
#include "tests/agent/watched_redis.h"
#include "tools/lab/cluster.h"
#include "tools/lab/sentinel_set.h"

namespace precog {
namespace {

using agent::DiscoveredServer;
using Names = std::vector<std::string>;

DiscoveredServer server_named(const Names& names, const std::string& cluster = "",
                              const Names& resolved = {}) {
  DiscoveredServer server{.cluster = cluster};
  for (const auto& name : names) server.names.push_back(parse_redis_address(name).endpoint);
  for (const auto& name : resolved) server.resolved.push_back(parse_redis_address(name).endpoint);
  return server;
}

// Each shard's name, and then its aliases.
std::vector<Names> shards_of(const std::vector<DiscoveredServer>& servers,
                             bool remote_clients = false, const AgentOptions& options = {}) {
  const agent::ThisHost host{{"192.0.2.1", "box"}, {"192.0.2.1", "192.0.2.2"}, remote_clients};
  std::vector<Names> shards;
  for (const auto& spec : agent::identify_shards(servers, host, options)) {
    Names& names = shards.emplace_back(spec.aliases);
    names.insert(names.begin(), spec.name);
  }
  return shards;
}

bool has_role(const Watch& watch, const lab::RedisServer& redis, Role role) {
  return lab::eventually([&] {
    const auto verdict = watch.watcher.subscription().verdict(redis.address());
    return verdict && verdict->role == role;
  });
}

}  // namespace

TEST_CASE("a sidecar names its server as its clients do") {
  CHECK(shards_of({server_named({"localhost:1"})}) ==
        std::vector<Names>{{"localhost:1", "127.0.0.1:1", "192.0.2.1:1", "box:1"}});
  CHECK(shards_of({server_named({"localhost:1"})}, true) ==
        std::vector<Names>{{"192.0.2.1:1", "box:1", "127.0.0.1:1", "localhost:1"}});
  CHECK(shards_of({server_named({"far:1"}), server_named({"/run/a.sock"})}, true) ==
        std::vector<Names>{{"far:1"}, {"unix:/run/a.sock"}});
}

TEST_CASE("all the names of one server are one shard, and no others are") {
  CHECK(shards_of(
            {server_named({"192.0.2.9:1"}, "c"), server_named({"far:1"}, "", {"192.0.2.9:1"})}) ==
        std::vector<Names>{{"192.0.2.9:1", "far:1"}});
  CHECK(shards_of({server_named({"192.0.2.2:1"}, "c"), server_named({"localhost:1"})}).size() == 1);
  CHECK(
      shards_of({server_named({"192.0.2.1:1"}, "c"), server_named({"192.0.2.2:1"}, "c")}).size() ==
      2);
  CHECK(
      shards_of({server_named({"192.0.2.2:1"}, "c"), server_named({"192.0.2.1:1"}, "c")}).size() ==
      2);
  CHECK(shards_of({server_named({"127.0.0.1:1"}), server_named({"127.0.0.2:1"}),
                   server_named({"127.0.0.1:2"})},
                  true)
            .size() == 3);
}

TEST_CASE("a sidecar can keep to the discovered shards of its own machine") {
  const auto shards =
      shards_of({server_named({"192.0.2.9:1"}, "c"), server_named({"192.0.2.1:2"}, "c"),
                 server_named({"node:3"}, "c", {"192.0.2.2:3"}), server_named({"node:4"}, "c"),
                 server_named({"198.51.100.1:35", "127.0.0.1:5"}, "c"), server_named({"far:6"})},
                true, {.local = true});
  Names names;
  for (const Names& shard : shards) names.push_back(shard.front());
  CHECK(names == Names{"192.0.2.1:2", "node:3", "198.51.100.1:35", "far:6"});
}

TEST_CASE("a shard's own deadline outranks its cluster's, which outranks the default") {
  const AgentOptions options{.shard_deadlines = {{"B:1", 20ms}, {"my set", 10ms}}};
  const auto specs = agent::identify_shards(
      {server_named({"a:1"}, "my set"), server_named({"b:1"}, "my set"), server_named({"c:1"})}, {},
      options);
  CHECK(specs.at(0).deadline == 10ms);
  CHECK(specs.at(1).deadline == 20ms);
  CHECK(specs.at(2).deadline == 250ms);
}

TEST_CASE("the agent follows a Cluster as it gains a node, fails over and loses its seed") {
  lab::Cluster cluster{{}};
  Watch watch{{"--cluster", "redis://" + cluster.primary(0).address() + "?name=sessions"},
              patient_deadline};
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK(has_role(watch, cluster.primary(i), Role::primary));
    CHECK(has_role(watch, cluster.replica(i), Role::replica));
  }
  const Subscription& subscription = watch.watcher.subscription();
  CHECK(subscription.verdicts().size() == 6);
  CHECK(subscription.verdict(cluster.replica(2).address()).value().cluster == "sessions");

  lab::RedisServer& added = cluster.add_node();
  cluster.replicate(added, cluster.primary(1));
  CHECK(has_role(watch, added, Role::replica));

  cluster.primary(0).process().signal(SIGKILL);
  cluster.replica(0).call({"CLUSTER", "FAILOVER", "TAKEOVER"});
  CHECK(has_role(watch, cluster.replica(0), Role::primary));

  const std::string leaver = lab::Cluster::id_of(added);
  added.process().signal(SIGKILL);
  for (std::size_t i = 1; i < 6; ++i) cluster.node(i).call({"CLUSTER", "FORGET", leaver});
  watch.watcher.await([&](const Verdict& verdict) {
    return verdict.shard == added.address() && verdict.cause == "unknown_shard";
  });
  CHECK(subscription.verdict(cluster.primary(0).address()).value().cause == "down");
}

TEST_CASE("the agent follows Sentinel, whether or not that shares its servers' password") {
  const std::string sentinel_password = GENERATE("", "hunter2");
  lab::SentinelSet set{
      {.sentinels = 1, .password = "hunter2", .sentinel_password = sentinel_password}};
  Watch watch{
      {"--sentinel", set.sentinel().address()}, patient_deadline, {"PRECOG_PASSWORD=hunter2"}};
  CHECK(has_role(watch, set.primary(), Role::primary));
  CHECK(has_role(watch, set.replica(), Role::replica));
  CHECK(watch.watcher.subscription().verdict(set.replica().address()).value().cluster ==
        set.name());

  set.fail_over();
  CHECK(has_role(watch, set.replica(), Role::primary));
  CHECK_THAT(watch.agent.log(), !Catch::Contains("hunter2"));
}

TEST_CASE("a seed that leads nowhere is blind, and says why") {
  const lab::RedisServer not_a_cluster;
  Watch watch{{"--cluster", not_a_cluster.address()}};
  const Verdict verdict = watch.watcher.await(State::blind, "discovery").verdict;
  CHECK(verdict.shard == "cluster:" + not_a_cluster.address());
  CHECK_THAT(verdict.evidence, Catch::Contains("luster"));
}

}  // namespace precog
