#include <format>
#include "client/store/snapshot_cell.h"

#include "redis/topology.h"
#include "tests/client/fixtures.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/cluster.h"
#include "tools/lab/failover_trial.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/sentinel_set.h"

namespace precog::test {
namespace {

using Names = std::vector<std::string>;
using Catch::Contains;

StoreOptions cluster_options(lab::Cluster& cluster) {
  StoreOptions options = options_for({});
  options.cluster = {cluster.primary(0).address()};
  return options;
}

StoreOptions sentinel_options(lab::SentinelSet& set) {
  StoreOptions options = options_for({});
  options.sentinel = {.addresses = {set.sentinel().address()}, .set = set.name()};
  return options;
}

// A drain, since the server is well and a trial would overrule any other cut.
std::jthread keep_cut(Store& store, const lab::RedisServer& server) {
  Verdict verdict = about(server.address(), as(Role::primary, cut()));
  verdict.cause = "drain";
  return keep_applying(store.gate(), verdict);
}

void check_no_read_suffered(const lab::FailoverStats& figures) {
  CHECK(figures.from_replica > 0);
  CHECK(figures.timed_out == 0);
  CHECK(figures.wrong == 0);
}

}  // namespace

TEST_CASE("a value lasts as long as a view of it, and no longer") {
  client::SnapshotCell<std::shared_ptr<int>> latest;
  const auto token = std::make_shared<int>(7);
  const auto publish = [&] { latest.publish(std::make_unique<std::shared_ptr<int>>(token)); };
  publish();
  {
    const auto first = latest.view();
    const auto read = [&] {
      int sum = 0;
      for (int i = 0; i < 20'000; ++i) sum += **latest.view();
      return sum;
    };
    for (auto& reader : std::array{in_background(read), in_background(read)}) {
      do publish();
      while (reader.wait_for(0s) != std::future_status::ready);
    }
    CHECK(token.use_count() == 3);
  }
  CHECK(token.use_count() == 2);
}

TEST_CASE("a gate keeps the shards that stay, and lets go of the rest") {
  Gate gate{{"a:1", "b:1"}, options_for({}).gate};
  gate.apply(about("a:1", cut()));
  const std::weak_ptr dropped = gate.set_shards({"a:1", "b:1"}).at(1);
  const auto gates = gate.set_shards({"c:1", "redis://A:1"});
  CHECK(dropped.expired());
  CHECK(gates[0]->admit({.has_fallback = true}, Deadline::max()));
  CHECK(gates[1].get() == &gate.shard("a:1"));
  CHECK(gate.verdict("a:1").value().state == State::cut);
  CHECK_THROWS_AS(gate.shard("b:1"), std::invalid_argument);
}

TEST_CASE("options that cannot go with discovery are refused") {
  const auto store = [](StoreOptions options) { const Store unused{std::move(options)}; };
  const std::string nobody = lab::ReservedPort{}.address();
  CHECK_THROWS_WITH(store({.shards = {{nobody}}, .cluster = {nobody}}), Contains("only one"));
  CHECK_THROWS_WITH(store({.sentinel = {.addresses = {nobody}}}), Contains("name of a set"));
  CHECK_THROWS_WITH(store({.cluster = {nobody + "/2"}, .gate = options_for({}).gate}),
                    Contains("database 0"));
  CHECK_THROWS_WITH(store({.cluster = {nobody}, .arrangement = Arrangement::replicated_cache}),
                    Contains("fixed shards"));
}

TEST_CASE("with no topology a store says why, and reads from its origin") {
  const lab::RedisServer plain;
  StoreOptions options = options_for({});
  options.cluster = {plain.address()};
  options.origin = origin_of;
  Store store{options};
  CHECK(store.get("k").source == Source::origin);
  CHECK(eventually([&] { return store.set("k", "v").detail.ends_with("not a Cluster node"); }));
  CHECK(store.call({"INCR", "k"}).status == Status::not_sent);
}

TEST_CASE("a store follows a Cluster as its slots and nodes change") {
  lab::Cluster cluster{{.replicas = 0}};
  Store store{cluster_options(cluster)};
  const Names keys{cluster.key_on(0), cluster.key_on(1), cluster.key_on(2)};
  const std::string a = '{' + keys[0] + "}a";
  const std::string b = '{' + keys[0] + "}b";
  for (std::size_t shard = 0; shard < keys.size(); ++shard) {
    REQUIRE(store.set(keys[shard], keys[shard]).status == Status::ok);
    CHECK(store.shard_of(keys[shard]) == cluster.primary(shard).address());
    CHECK(cluster.primary(shard).call({"GET", keys[shard]}).text == keys[shard]);
  }
  REQUIRE(store.call({"MSET", a, "1", b, "10"}).status == Status::ok);
  CHECK_THROWS_WITH(store.call({"MGET", keys[0], cluster.key_on(0, "other")}), Contains("slots"));
  CHECK(store.call({"MGET", a, keys[1]}, {.route_by = a}).reply.error_code() == "CROSSSLOT");

  INFO("half of a slot has moved to a node that the store has not heard of");
  lab::RedisServer& added = cluster.add_node();
  REQUIRE(eventually([&] { return added.reply_contains({"CLUSTER", "INFO"}, "state:ok"); }));
  lab::Cluster::begin_move(key_slot(a), cluster.primary(0), added);
  lab::Cluster::move_key(a, cluster.primary(0), added);
  const std::vector<std::vector<std::string_view>> batch{
      {"INCR", a}, {"GET", keys[1]}, {"INCR", b}, {"INCR", a}, {"GET", keys[2]}};
  const auto results = store.pipeline(batch);
  CHECK(results[0].reply.integer == 2);
  CHECK(results[1].reply.text == keys[1]);
  CHECK(results[2].reply.integer == 11);
  CHECK(results[3].reply.integer == 3);
  CHECK(results[4].reply.text == keys[2]);
  const Result split = store.call({"MGET", a, b});
  CHECK(split.status == Status::error);
  CHECK(split.reason == Reason::unavailable);
  CHECK(split.reply.error_code() == "TRYAGAIN");
  CHECK(store.call({"EVAL", "return redis.call('GET', KEYS[1])", "1", a}).reply.text == "3");
  const std::vector<std::vector<std::string_view>> mixed{{"MGET", a, b}, {"GET", a}, {"GET", b}};
  const auto parts = store.pipeline(mixed);
  CHECK(parts[0].reply.error_code() == "TRYAGAIN");
  CHECK(parts[1].reply.text == "3");
  CHECK(parts[2].reply.text == "11");

  INFO("a command does not overtake an earlier one for its key that is backing off");
  const auto refusals = [&] {
    return info_field(cluster.primary(0), "errorstat_TRYAGAIN") +
           info_field(added, "errorstat_TRYAGAIN");
  };
  const std::vector<std::vector<std::string_view>> ordered{{"MGET", a, b}, {"EXPIRE", a, "999"}};
  auto running = in_background([&] { return store.pipeline(ordered); });
  REQUIRE(eventually([&] { return added.reply_contains({"INFO", "keyspace"}, "expires=1"); }));
  const std::string refusals_before_expire = refusals();
  CHECK(running.get()[1].answered());
  CHECK(refusals() == refusals_before_expire);

  lab::Cluster::finish_move(key_slot(a), cluster.primary(0), added);
  CHECK(store.call({"INCR", b}).reply.integer == 12);
  REQUIRE(
      eventually([&] { return store.get(a).answered() && store.shard_of(a) == added.address(); }));

  INFO("a new replica serves reads while its primary is cut");
  lab::RedisServer& replica = cluster.add_node();
  cluster.replicate(replica, cluster.primary(1));
  const auto reads_from_replica = [&] {
    store.gate().apply(about(cluster.primary(1).address(), forecast()));
    const Result read = store.get(keys[1], {.allow_stale = true});
    return read.source == Source::replica && read.reply.text == keys[1];
  };
  REQUIRE(eventually(reads_from_replica));

  INFO("a node that has left is forgotten, and its connections are closed");
  const std::string id = lab::Cluster::id_of(replica);
  replica.call({"CLUSTER", "RESET"});
  for (std::size_t node = 0; node < 4; ++node) cluster.node(node).call({"CLUSTER", "FORGET", id});
  CHECK(eventually(
      [&] { return !reads_from_replica() && info_field(replica, "connected_clients") == "1"; }));
  CHECK_THROWS_AS(store.gate().shard(replica.address()), std::invalid_argument);
}

TEST_CASE("a script that writes and then returns a Cluster's error runs once") {
  lab::Cluster cluster{{.primaries = 1, .replicas = 0}};
  Store store{cluster_options(cluster)};
  const std::string own_address = cluster.primary(0).address();
  std::int64_t runs = 0;
  for (const std::string& error :
       Names{"TRYAGAIN later", "READONLY mode", "CLUSTERDOWN soon", "MOVED 1 127.0.0.1:1", "ASK me",
             std::format("MOVED {} {}", key_slot("n"), own_address)}) {
    CAPTURE(error);
    const Result result = store.call(
        {"EVAL", "redis.call('INCR', KEYS[1]) return redis.error_reply(ARGV[1])", "1", "n", error});
    CHECK(result.status == Status::error);
    CHECK(result.reply.text == error);
    CHECK(cluster.primary(0).call({"GET", "n"}).text == std::to_string(++runs));
  }
}

TEST_CASE("a Cluster that is down says so, and trips no breaker") {
  lab::Cluster cluster{{.primaries = 1, .replicas = 0}};
  std::atomic<int> trips = 0;
  StoreOptions options = cluster_options(cluster);
  options.gate.on_breaker = [&](const BreakerEvent&) { ++trips; };
  Store store{options};
  REQUIRE(store.set("k", "v").status == Status::ok);
  cluster.primary(0).call({"CLUSTER", "DELSLOTS", "0"});
  REQUIRE(eventually(
      [&] { return cluster.primary(0).reply_contains({"CLUSTER", "INFO"}, "state:fail"); }));
  for (int i = 0; i < 20; ++i) {
    const Result result = store.set("k", "v");
    CHECK(result.reply.error_code() == "CLUSTERDOWN");
    CHECK(result.reason == Reason::unavailable);
  }
  CHECK(trips == 0);
}

TEST_CASE("a demoted Cluster node serves no read that needs the primary") {
  lab::Cluster cluster{{.primaries = 1}};
  Store store{cluster_options(cluster)};
  REQUIRE(store.set("k", "v").status == Status::ok);
  REQUIRE(eventually([&] {
    store.gate().apply(about(cluster.primary(0).address(), forecast()));
    return store.get("k", {.allow_stale = true}).source == Source::replica;
  }));
  // The connection that was READONLY belongs to a primary, and then to a replica again.
  for (const std::size_t heir : {1, 0}) {
    const std::size_t other = 1 - heir;
    cluster.node(other).call({"CONFIG", "RESETSTAT"});
    cluster.node(heir).call({"CLUSTER", "FAILOVER", "TAKEOVER"});
    REQUIRE(eventually([&] { return info_field(cluster.node(other), "role") == "slave"; }));
    cluster.node(other).await_sync();
    CHECK(store.get("k").answered());
    CHECK_FALSE(
        cluster.node(other).reply_contains({"INFO", "commandstats"}, "cmdstat_get:calls=1"));
    REQUIRE(eventually([&] {
      return store.set("k", "v").answered() && store.shard_of("k") == cluster.node(heir).address();
    }));
  }
}

TEST_CASE("with no agent a store follows Sentinel, whose password is its own") {
  lab::SentinelSet set{{.sentinels = 1, .password = "data", .sentinel_password = "watch"}};
  StoreOptions options = sentinel_options(set);
  options.sentinel.addresses = {":watch@" + set.sentinel().address()};
  options.sentinel.password = "data";
  Store store{options};
  REQUIRE(store.set("k", "old").status == Status::ok);
  set.fail_over();
  REQUIRE(eventually([&] { return store.shard_of("k") == set.replica().address(); }));
  CHECK(store.set("k", "new").status == Status::ok);
  CHECK(set.replica().call({"GET", "k"}).text == "new");
}

TEST_CASE("a pushed role moves held writes before Sentinel knows, if the node confirms it") {
  lab::SentinelSet set{{.sentinels = 1}};
  Store store{sentinel_options(set)};
  REQUIRE(store.set("k", "old").status == Status::ok);
  const Freeze silent{set.sentinel().process()};
  const auto cutting = keep_cut(store, set.primary());
  const auto push_promotion = [&] {
    store.gate().apply(about(set.replica().address(), as(Role::replica)));
    store.gate().apply(about(set.replica().address(), as(Role::primary)));
  };
  auto write = in_background([&] { return store.set("k", "new"); });

  push_promotion();
  CHECK(still_waits(write));
  CHECK(store.shard_of("k") == set.primary().address());

  set.replica().call({"REPLICAOF", "NO", "ONE"});
  push_promotion();
  CHECK(write.get().status == Status::ok);
  CHECK(set.replica().call({"GET", "k"}).text == "new");
  CHECK(set.primary().call({"GET", "k"}).text == "old");
}

TEST_CASE("a discovered shard that no agent knows is reported so") {
  lab::SentinelSet set{{.sentinels = 1}};
  const lab::AgentProcess agent{{"--redis", set.primary().address()}};
  StoreOptions options = sentinel_options(set);
  options.gate.agents = {agent.address()};
  Store store{options};
  REQUIRE(store.gate().wait_for_agent(20s));
  CHECK(store.gate().verdict(set.replica().address()).value().cause == "unknown_shard");
  CHECK(store.gate().verdict(set.primary().address()).value().cause != "unknown_shard");
}

TEST_CASE("no read times out while a Cluster replaces a frozen primary") {
  lab::Cluster cluster{
      {.node_timeout = 2s, .arguments = {"--cluster-allow-reads-when-down", "yes"}}};
  const lab::AgentProcess agent{{"--cluster", cluster.primary(0).address()}};
  StoreOptions options = cluster_options(cluster);
  options.deadline = 4s;
  options.gate.agents = {agent.address()};
  check_no_read_suffered(
      lab::run_failover_trial(options, cluster.key_on(0), cluster.primary(0), cluster.replica(0)));
}

TEST_CASE("no read times out while Sentinel replaces a frozen primary") {
  lab::SentinelSet set{{.sentinels = 1, .down_after = 2s}};
  const lab::AgentProcess agent{{"--sentinel", set.sentinel().address()}};
  StoreOptions options = sentinel_options(set);
  options.deadline = 4s;
  options.gate.agents = {agent.address()};
  check_no_read_suffered(lab::run_failover_trial(options, "key", set.primary(), set.replica()));
}

}  // namespace precog::test
