#include <catch2/catch.hpp>
#include <csignal>
#include <future>

#include "agent/failover/nominee_query.h"
#include "common/text.h"
#include "tests/agent/watched_redis.h"
#include "tools/lab/cluster.h"
#include "tools/lab/sentinel_set.h"

namespace precog {
namespace {

bool comes_to_have(const Watch& watch, const lab::RedisServer& server, Role role) {
  return lab::eventually([&] { return watch.verdict_of(server.address()).role == role; });
}

bool comes_to_be(const Watch& watch, const lab::RedisServer& server, std::string_view cause) {
  const bool did =
      lab::eventually([&] { return watch.verdict_of(server.address()).cause == cause; });
  if (!did) UNSCOPED_INFO(watch.agent.log());
  return did;
}

bool was_ever_deposed(const Watch& watch, const lab::RedisServer& server) {
  return std::ranges::any_of(watch.watcher.changes(), [&](const auto& change) {
    return change.verdict.shard == server.address() && change.verdict.cause == "deposed";
  });
}

// Two servers given by address, to one agent and to a relay over two sidecars.
struct ReplicatedPair {
  ReplicatedPair() {
    replica.await_sync();
    for (const Watch* watch : watches) {
      REQUIRE(comes_to_have(*watch, primary, Role::primary));
      REQUIRE(lab::eventually([&] {
        const auto lineage = watch->verdict_of(primary.address()).lineage;
        return lineage && lineage->replicas == 1;
      }));
      REQUIRE(comes_to_have(*watch, replica, Role::replica));
    }
  }

  lab::RedisServer primary{{"--repl-diskless-sync-delay", "0"}};
  lab::RedisServer replica{{"--replicaof", "127.0.0.1", std::to_string(primary.port())}};
  Watch whole{{"--redis", primary.address(), replica.address()}, patient_deadline};
  Watch first{{"--redis", primary.address()}, patient_deadline};
  Watch second{{"--redis", replica.address()}, patient_deadline};
  Watch relay{{"--upstream", first.agent.address(), second.agent.address()}};
  std::array<const Watch*, 2> watches{&whole, &relay};
};

}  // namespace

TEST_CASE("SENTINEL FAILOVER deposes the old primary, for as long as the new one lives") {
  lab::SentinelSet set{{.sentinels = 1}};
  const std::string sentinel = set.sentinel().address();
  const Watch whole{{"--sentinel", sentinel}, patient_deadline};
  const Watch relay{{"--upstream", whole.agent.address()}};
  REQUIRE(comes_to_have(relay, set.replica(), Role::replica));
  // Sentinel would otherwise demote it after eight seconds, which a slow machine may take.
  set.primary().call({"ACL", "SETUSER", "default", "-slaveof", "-replicaof"});

  set.fail_over();
  for (const Watch* watch : {&whole, &relay}) {
    REQUIRE(comes_to_be(*watch, set.primary(), "deposed"));
    CHECK(headline(watch->verdict_of(set.primary().address())) == "cut writes");
    CHECK(eventually_logs(watch->agent, set.replica().address() + " is now a primary"));
  }
  set.replica().process().signal(SIGKILL);
  for (const Watch* watch : {&whole, &relay}) {
    CHECK(watch->comes_to(set.primary().address(), State::ok));
    CHECK_FALSE(was_ever_deposed(*watch, set.replica()));
  }
}

TEST_CASE("a promotion that Sentinel has yet to see is learned from the Sentinel that leads it") {
  lab::SentinelSet set{{.sentinels = 1}};
  // Sentinel then waits in vain, since it needs INFO to see the promotion.
  set.sentinel().call({"SENTINEL", "SET", set.name(), "failover-timeout", "600000"});
  set.replica().call({"ACL", "SETUSER", "default", "-info"});

  const ConnectionSettings login{.address = parse_redis_address(set.sentinel().address())};
  CHECK(lab::eventually([&] {
    set.sentinel().connect().call({"SENTINEL", "FAILOVER", set.name()});
    std::promise<std::optional<std::string>> answer;
    const agent::NomineeQuery query{
        set.name(), {login}, [&](const auto& nominee) { answer.set_value(nominee); }};
    return answer.get_future().get() == set.replica().address();
  }));
}

TEST_CASE_METHOD(ReplicatedPair, "a killed primary that restarts after a promotion is deposed") {
  primary.call({"SET", "key", "value"});
  primary.call({"SAVE"});
  primary.process().signal(SIGKILL);
  for (const Watch* watch : watches) REQUIRE(watch->comes_to(primary.address(), State::cut));
  replica.call({"REPLICAOF", "NO", "ONE"});
  for (const Watch* watch : watches) REQUIRE(comes_to_have(*watch, replica, Role::primary));
  primary.restart();
  for (const Watch* watch : watches) CHECK(comes_to_be(*watch, primary, "deposed"));

  primary.call({"REPLICAOF", "127.0.0.1", std::to_string(replica.port())});
  for (const Watch* watch : watches) {
    CHECK(
        lab::eventually([&] { return watch->verdict_of(primary.address()).state != State::cut; }));
    CHECK_FALSE(was_ever_deposed(*watch, replica));
  }
}

TEST_CASE_METHOD(ReplicatedPair, "a replica that is detached beside its primary is a warning") {
  replica.call({"REPLICAOF", "NO", "ONE"});
  for (const Watch* watch : watches) {
    for (const lab::RedisServer* server : {&primary, &replica}) {
      CHECK(comes_to_be(*watch, *server, "two_primaries"));
      CHECK_FALSE(was_ever_deposed(*watch, *server));
    }
  }
}

TEST_CASE("a Cluster takeover deposes a primary that has not heard of it, even if it is the seed") {
  lab::Cluster cluster{{.primaries = 1, .replicas = 1, .node_timeout = 10min}};
  lab::RedisServer& old = cluster.primary(0);
  lab::RedisServer& heir = cluster.replica(0);
  const Watch watch{{"--cluster", old.address()}, patient_deadline};
  REQUIRE(comes_to_have(watch, heir, Role::replica));
  // A node sends no ping while one is unanswered, so dropping the pongs silences the bus.
  for (const auto* node : {&old, &heir}) node->call({"DEBUG", "DROP-CLUSTER-PACKET-FILTER", "1"});
  for (const auto* node : {&old, &heir}) {
    lab::await("an unanswered ping", [&] {
      const std::string nodes = node->call({"CLUSTER", "NODES"}).text;
      return std::ranges::any_of(split(trimmed(nodes), '\n'), [](std::string_view line) {
        return !line.contains("myself") && split(line, ' ').at(4) != "0";
      });
    });
  }

  heir.call({"CLUSTER", "FAILOVER", "TAKEOVER"});
  CHECK(comes_to_be(watch, old, "deposed"));
  old.restart();
  CHECK(comes_to_have(watch, old, Role::replica));
  CHECK_FALSE(was_ever_deposed(watch, heir));
}

}  // namespace precog
