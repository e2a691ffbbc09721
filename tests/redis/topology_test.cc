#include <catch2/catch.hpp>
#include <csignal>
#include <mutex>

#include "redis/topology_watcher.h"
#include "tools/lab/cluster.h"
#include "tools/lab/eventually.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/sentinel_set.h"

namespace precog {
namespace {

using Names = std::vector<std::string>;

Reply text(std::string words) { return {.type = Reply::Type::string, .text = std::move(words)}; }
Reply list(std::vector<Reply> all) {
  return {.type = Reply::Type::array, .elements = std::move(all)};
}

Reply entry(const Names& words) {
  Reply reply = list({});
  for (const auto& word : words) reply.elements.push_back(text(word));
  return reply;
}

// CLUSTER SLOTS, as far as it shows how nodes are named.
Reply slots_naming(const Reply& endpoint, const Names& other_names) {
  return list({list({{}, {}, list({endpoint, {}, text("a"), entry(other_names)})})});
}

class Follower {
 public:
  Follower(TopologySource::Kind kind, const std::string& seed, const std::string& set = "")
      : watcher_{{.kind = kind,
                  .seeds = {{.address = parse_redis_address(seed)}},
                  .set = set,
                  .period = 1h},
                 [this](const Topology& topology) {
                   const std::lock_guard lock{mutex_};
                   topology_ = topology;
                 },
                 [this](const std::string& error) {
                   const std::lock_guard lock{mutex_};
                   error_ = error;
                 }} {}

  Topology topology() {
    const std::lock_guard lock{mutex_};
    return topology_;
  }

  bool leads(const lab::RedisServer& server) {
    return std::ranges::any_of(topology().groups, [&](const Group& group) {
      return group.primary.endpoint.name() == server.address();
    });
  }

  bool complains_of(const std::string& words) {
    return lab::eventually([&] {
      const std::lock_guard lock{mutex_};
      return error_.find(words) != std::string::npos;
    });
  }

  void refresh_soon() { watcher_.refresh_soon(); }

 private:
  std::mutex mutex_;
  Topology topology_;
  std::string error_;
  TopologyWatcher watcher_;
};

constexpr auto cluster_kind = TopologySource::Kind::cluster;
constexpr auto sentinel_kind = TopologySource::Kind::sentinel;

}  // namespace

TEST_CASE("keys fall in the slots that Redis gives them") {
  const lab::ReservedPort bus;
  const lab::RedisServer redis{
      {"--cluster-enabled", "yes", "--cluster-port", std::to_string(bus.number())}};
  for (const char* key :
       {"", "123456789", "{a}b", "a{b}{c}", "{}a", "a{}{b}", "{{a}}", "}a{", "é"}) {
    CHECK(key_slot(key) == redis.call({"CLUSTER", "KEYSLOT", key}).integer);
  }
}

TEST_CASE("a bad line of CLUSTER NODES loses that line only") {
  const auto groups =
      parse_cluster(
          "a :7000@17000 myself,master - 0 0 4 connected 0-99 200 [5->-b] 9-99999\r\n"
          "b 2001:DB8:0::1:7001@17001,B.example master,fail - 0 0 2 connected 100\n"
          "c 10.0.0.3:7002 slave,fail? a 0 0 4 connected\n"
          "d :0@0 master,noaddr - 0 0 1 disconnected 300\n"
          "e 10.0.0.5:7004@17004 handshake - 0 0 0 connected\n"
          "f 10.0.0.6:7005@17005 slave d 0 0 1 connected\n"
          "g 10.0.0.7:70000@1 master - 0 0 1 connected 400\n"
          "h 10.0.0.8:7007\n",
          {}, parse_redis_address("seed:7000"))
          .groups;
  REQUIRE(groups.size() == 3);
  CHECK(groups[0] == Group{.name = "a",
                           .primary = {.endpoint = {"seed", 7000}, .answered = true},
                           .replicas = {{.endpoint = {"10.0.0.3", 7002}}},
                           .slots = {{0, 99}, {200, 200}},
                           .epoch = 4});
  CHECK(groups[1].primary == Member{.endpoint = {"2001:db8::1", 7001},
                                    .other_names = {"b.example:7001"},
                                    .failed = true});
  CHECK(groups[2].primary.endpoint.port == 7005);
}

TEST_CASE("a Cluster node is named as the Cluster prefers") {
  const auto name = [](const std::string& address, const Reply& slots, const char* asked) {
    return parse_cluster("a " + address + " master - 0 0 1 connected 0", slots,
                         parse_redis_address(asked))
        .groups.at(0)
        .primary.endpoint.name();
  };
  const std::string both = "10.0.0.1:1@2,host,tls-port=3,shard-id=f";
  CHECK(name(both, slots_naming(text("10.0.0.1"), {"hostname", "host"}), "seed") == "10.0.0.1:1");
  CHECK(name(both, slots_naming(text("host"), {"ip", "10.0.0.1"}), "seed") == "host:1");
  CHECK(name(both, slots_naming({}, {"ip", "10.0.0.1"}), "seed") == "seed:1");
  CHECK(name(both, {}, "rediss://seed") == "10.0.0.1:3");
  CHECK(name("10.0.0.1:1@2,", slots_naming(text("?"), {"ip", "10.0.0.1"}), "seed") == "10.0.0.1:1");
}

TEST_CASE("redirections are read in each form") {
  const auto target = [](const char* error) {
    const auto to = parse_redirection({.type = Reply::Type::error, .text = error}, {"seed", 1});
    return to ? to->target.name() : "none";
  };
  CHECK(target("MOVED 3999 ::1:6381") == "[::1]:6381");
  CHECK(target("ASK 3999 :6381") == "seed:6381");
  for (const char* bad : {"MOVED 1 ?:6381", "MOVED 16384 a:1", "MOVED 1", "MOVED 1 x@a:1", "ERR"}) {
    CHECK(target(bad) == "none");
  }
}

TEST_CASE("a replica that Sentinel has promoted is the primary before the failover ends") {
  const Reply primary = entry({"name", "set", "ip", "::1", "port", "1", "flags", "master,s_down"});
  const auto with_role = [&](const char* role) {
    const Reply chosen =
        entry({"ip", "Host", "port", "2", "flags", "slave,promoted", "role-reported", role, "odd"});
    return parse_sentinel_set(primary, list({entry({"ip", "?"}), chosen})).value();
  };
  CHECK(with_role("slave").primary == Member{.endpoint = {"::1", 1}, .failed = true});
  CHECK(with_role("master").primary.endpoint.name() == "host:2");
  CHECK(with_role("master").replicas == std::vector{with_role("slave").primary});
}

TEST_CASE("the watcher follows a Cluster past its frozen seed") {
  lab::Cluster cluster{{.arguments = {"--cluster-announce-hostname", "localhost"}}};
  Follower follower{cluster_kind, cluster.primary(0).address()};
  REQUIRE(lab::eventually([&] { return follower.topology().groups.size() == 3; }));
  for (const Group& group : follower.topology().groups) {
    CHECK(group.replicas.size() == 1);
    CHECK(group.primary.other_names ==
          Names{"localhost:" + std::to_string(group.primary.endpoint.port)});
    CHECK(group.primary.answered == (group.primary.endpoint == follower.topology().asked));
  }
  cluster.primary(0).process().signal(SIGSTOP);
  cluster.replica(0).call({"CLUSTER", "FAILOVER", "TAKEOVER"});
  CHECK(lab::eventually([&] {
    follower.refresh_soon();
    return follower.leads(cluster.replica(0));
  }));
}

TEST_CASE("the watcher hears of a failover from another Sentinel when its own has died") {
  lab::SentinelSet set{{.sentinels = 2, .password = "data", .sentinel_password = "watch"}};
  Follower follower{sentinel_kind, ":watch@" + set.sentinel(0).address() + "/3"};
  REQUIRE(lab::eventually([&] { return follower.leads(set.primary()); }));
  CHECK(follower.topology().groups.at(0).name == set.name());
  set.sentinel(0).process().signal(SIGKILL);
  REQUIRE(
      lab::eventually([&] { return follower.topology().asked.port == set.sentinel(1).port(); }));
  set.fail_over(1);
  CHECK(lab::eventually([&] { return follower.leads(set.replica()); }));
}

TEST_CASE("the watcher says why it cannot fetch the topology") {
  lab::SentinelSet set{{.replicas = 0, .sentinels = 1}};
  CHECK(Follower{cluster_kind, set.primary().address()}.complains_of("not a Cluster node"));
  CHECK(Follower{sentinel_kind, set.primary().address()}.complains_of("not a Sentinel"));
  CHECK(Follower{sentinel_kind, set.sentinel().address(), "x"}.complains_of("no set named x"));
  set.sentinel().process().signal(SIGSTOP);
  CHECK(Follower{sentinel_kind, set.sentinel().address()}.complains_of("no answer in time"));
}

}  // namespace precog
