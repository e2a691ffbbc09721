#include <catch2/catch.hpp>
#include <csignal>
#include <list>

#include "common/text.h"
#include "tests/agent/fake_redis.h"
#include "tests/agent/new_client_check.h"
#include "tests/agent/watched_redis.h"
#include "tests/support/certificate_authority.h"
#include "tools/lab/cluster.h"
#include "tools/lab/tcp_forwarder.h"

namespace precog {
namespace {

// Answers PING itself and hangs up on INFO, as proxies do.
struct FakeProxy {
  static FakeRedis::Handler answers(const std::atomic<bool>& fails, const char* reply) {
    return [&fails, reply](const FakeRedis::Send& send) {
      send(fails ? "-ERR no upstream host\r\n" : reply);
    };
  }

  std::atomic<int> probes_answered = 0;
  std::atomic<bool> reads_fail = false;
  std::atomic<bool> writes_fail = false;
  FakeRedis server{{{"AUTH", FakeRedis::replies("+OK\r\n")},
                    {"INFO", FakeRedis::hang_up},
                    {"GET", answers(reads_fail, "$-1\r\n")},
                    {"SET", answers(writes_fail, "+OK\r\n")},
                    {"SETRANGE", [this](const FakeRedis::Send& send) {
                       answers(writes_fail, ":0\r\n")(send);
                       ++probes_answered;
                     }}}};
};

// Something that makes a shard refuse new clients, and the verdict that it should earn.
struct ShardFault {
  std::string name;
  std::string verdict;
  std::string address;
  std::function<void()> begin;
  std::function<void()> end;  // Empty if the fault is for good.
  std::string key = "key";
};

// Shards that each have a fault of their own, so that all can be tried at once.
class FaultyShards {
 public:
  FaultyShards() {
    add_setting("maxclients", "1", "1000", "cut connects (connections)");
    add_setting("maxmemory", "1", "0", "cut growth (memory)");
    add_setting("min-replicas-to-write", "1", "0", "cut writes (too_few_replicas)");
    add_commands("a write pause", "cut writes (write_pause)", "CLIENT PAUSE 600000 WRITE",
                 "CLIENT UNPAUSE");
    add_commands("a closed port", "cut connects (not_accepting)", "CONFIG SET port 0", "");
    add_commands("new passwords", "blind (auth)", "ACL SETUSER app resetpass >new",
                 "ACL SETUSER app >app-secret");
    add_no_descriptors();
    add_memory_at_limit();
    add_proxy("a proxy with no backend", true, true, "cut reads,writes (keys_fail)");
    add_proxy("a proxy that fails writes", false, true, "cut writes (keys_fail)");
    add_proxy("a proxy that fails reads", true, false, "cut reads (keys_fail)");
    add_cluster_down();
    // The agent cannot see this one, so it shows that the check can fail.
    add_commands("a rule against the client's key alone", "ok ()",
                 "ACL SETUSER app resetkeys ~precog:*", "ACL SETUSER app allkeys");
  }

  std::vector<ShardFault> faults;

 private:
  struct Server {
    lab::RedisServer redis;
    BlockingConnection admin = redis.connect();
  };

  static void add_user(const lab::RedisServer& redis) {
    redis.call({"ACL", "SETUSER", NewClientCheck::user, "on",
                std::string{">"} + NewClientCheck::password, "+@all", "~*"});
  }

  Server& add_server() {
    add_user(servers_.emplace_back().redis);
    return servers_.back();
  }

  void add_commands(std::string name, std::string verdict, const std::string& begin,
                    const std::string& end) {
    Server& server = add_server();
    const auto run = [&server](const std::string& command) -> std::function<void()> {
      if (command.empty()) return {};
      return [&server, command] {
        server.admin.queue(split(command, ' '));
        REQUIRE(server.admin.require_reply(clock_now() + 30s).text == "OK");
      };
    };
    faults.push_back(
        {std::move(name), std::move(verdict), server.redis.address(), run(begin), run(end)});
  }

  void add_setting(const std::string& name, const std::string& bad, const std::string& good,
                   std::string verdict) {
    const std::string command = "CONFIG SET " + name + " ";
    add_commands(name, std::move(verdict), command + bad, command + good);
  }

  void add_no_descriptors() {
    lab::RedisServer& redis = add_server().redis;
    const pid_t pid = redis.process().pid();
    faults.push_back({"no descriptors", "cut connects (not_accepting)", redis.address(),
                      [pid] { set_limit(pid, RLIMIT_NOFILE, 3); },
                      [pid] { set_limit(pid, RLIMIT_NOFILE, 1000); }});
  }

  // There is room for a write on an open connection, and none for a new client's buffers.
  void add_memory_at_limit() {
    Server& server = add_server();
    const auto fill = [&server] {
      server.admin.call({"CONFIG", "SET", "maxmemory", "4mb"});
      for (const std::size_t size : {20'000, 100}) {
        while (!server.admin.call({"LPUSH", "jobs", std::string(size, 'x')}).is_error()) continue;
      }
    };
    faults.push_back({"memory at its limit", "cut growth (memory)", server.redis.address(), fill,
                      [&server] { server.admin.call({"DEL", "jobs"}); }});
  }

  void add_proxy(std::string name, bool reads_fail, bool writes_fail, std::string verdict) {
    FakeProxy& proxy = proxies_.emplace_back();
    const auto begin = [=, &proxy] {
      REQUIRE(lab::eventually([&] { return proxy.probes_answered > 0; }));
      proxy.reads_fail = reads_fail;
      proxy.writes_fail = writes_fail;
    };
    faults.push_back({std::move(name), std::move(verdict), proxy.server.address(), begin,
                      [&proxy] { proxy.reads_fail = proxy.writes_fail = false; }});
  }

  void add_cluster_down() {
    add_user(cluster_.primary(0));
    faults.push_back({"another primary of the Cluster dies",
                      "cut reads,writes (cluster_down)",
                      cluster_.primary(0).address(),
                      [this] { cluster_.primary(1).process().signal(SIGKILL); },
                      {},
                      cluster_.key_on(0)});
  }

  std::list<Server> servers_;
  std::list<FakeProxy> proxies_;
  lab::Cluster cluster_{{.replicas = 0, .node_timeout = 1s}};
};

std::string brief(const Verdict& verdict) {
  return std::format("{} ({})", headline(verdict), verdict.cause);
}

// Checks that the shard comes to a verdict, given in the form of brief().
void check_comes_to(const Watch& watch, const std::string& shard, const std::string& expected) {
  Verdict verdict;
  lab::eventually([&] { return brief(verdict = watch.verdict_of(shard)) == expected; });
  INFO(verdict.evidence);
  CHECK(brief(verdict) == expected);
}

double info_of(BlockingConnection& redis, std::string_view field) {
  return lab::info_number(redis.call({"INFO"}), field);
}

}  // namespace

TEST_CASE("no shard stays ok while a new client is refused") {
  const FaultyShards shards;
  std::vector<std::string> arguments{"--user", NewClientCheck::user, "--redis"};
  for (const ShardFault& fault : shards.faults) arguments.push_back(fault.address);
  const Watch watch{
      arguments, patient_deadline, {std::string{"PRECOG_PASSWORD="} + NewClientCheck::password}};
  const auto is_ok = [&](const ShardFault& fault) {
    return watch.verdict_of(fault.address).state == State::ok;
  };
  std::list<NewClientCheck> clients;
  for (const ShardFault& fault : shards.faults) {
    clients.emplace_back(fault.address, fault.key, [&] { return is_ok(fault); });
  }
  const auto for_each_shard = [&](const auto& step) {
    for (const auto& [fault, client] : std::views::zip(shards.faults, clients)) {
      INFO(fault.name);
      step(fault, client);
    }
  };

  for_each_shard([&](const ShardFault& fault, const NewClientCheck& client) {
    REQUIRE(lab::eventually([&] { return client.is_served() && is_ok(fault); }));
    fault.begin();
  });
  CHECK(lab::eventually([&] { return clients.back().found_false_ok(); }));
  for_each_shard([&](const ShardFault& fault, const NewClientCheck& client) {
    check_comes_to(watch, fault.address, fault.verdict);
    if (&client != &clients.back()) CHECK_FALSE(client.found_false_ok());
    if (fault.end) fault.end();
  });
  for_each_shard([&](const ShardFault& fault, const NewClientCheck& client) {
    if (fault.end) CHECK(lab::eventually([&] { return client.is_served() && is_ok(fault); }));
  });
}

TEST_CASE("a TLS port at maxclients is cut for connects, as a plain one is") {
  const CertificateAuthority authority;
  const TlsFiles files = authority.issue("redis");
  const lab::ReservedPort port;
  const lab::RedisServer redis{{"--tls-port", std::to_string(port.number()), "--tls-cert-file",
                                files.certificate, "--tls-key-file", files.key,
                                "--tls-ca-cert-file", files.ca, "--tls-auth-clients", "no"}};
  auto admin = redis.connect();
  admin.call({"CONFIG", "SET", "maxclients", "1"});
  const Watch watch{{"--redis", "rediss://" + port.address(), "--redis-ca", files.ca},
                    patient_deadline};
  check_comes_to(watch, port.address(), "cut connects (connections)");
  admin.call({"CONFIG", "SET", "maxclients", "100"});
  check_comes_to(watch, port.address(), "ok ()");
}

TEST_CASE("the agent gives back a last slot, and opens nothing more while two are left") {
  const lab::RedisServer one_free;
  const lab::RedisServer three_free;
  auto first = one_free.connect();
  auto second = three_free.connect();
  first.call({"CONFIG", "SET", "maxclients", "2"});
  second.call({"CONFIG", "SET", "maxclients", "4"});
  second.call({"CONFIG", "RESETSTAT"});
  const Watch watch{{"--redis", one_free.address(), three_free.address()}, patient_deadline};

  check_comes_to(watch, one_free.address(), "blind (connections)");
  CHECK(lab::eventually([&] { return info_of(first, "connected_clients") == 1; }));

  check_comes_to(watch, three_free.address(), "warn (connections)");
  // This takes longer than the time between two routine connections.
  REQUIRE(lab::eventually([&] { return calls_of(second, "ping") > 450; }, 60s));
  CHECK(info_of(second, "total_connections_received") == 1);
}

TEST_CASE("when an address moves from a demoted server, the agent follows it") {
  const lab::RedisServer demoted;
  const lab::RedisServer promoted;
  lab::TcpForwarder address{demoted.port()};
  const Watch watch{{"--redis", address.address()}, patient_deadline};
  REQUIRE(lab::eventually([&] { return calls_of(demoted, "setrange") > 0; }));
  const auto role = [&] { return watch.verdict_of(address.address()).role; };
  const bool moves_first = GENERATE(true, false);

  if (moves_first) address.redirect(promoted.port());
  demoted.call({"REPLICAOF", "127.0.0.1", std::to_string(promoted.port())});
  if (!moves_first) REQUIRE(lab::eventually([&] { return role() == Role::replica; }));
  address.redirect(promoted.port());
  CHECK(lab::eventually([&] { return calls_of(promoted, "setrange") > 0; }));
  CHECK(lab::eventually([&] { return role() == Role::primary; }));
  CHECK(lab::eventually([&] { return !demoted.reply_contains({"CLIENT", "LIST"}, "cmd=ping"); }));
  CHECK_FALSE(watch.was_ever_cut());
}

TEST_CASE("a primary that waits for a replica, to exit or hand over, says which") {
  WatchedRedis shard{{"--repl-diskless-sync-delay", "0", "--shutdown-timeout", "600"},
                     patient_deadline};
  lab::RedisServer replica{{"--replicaof", "127.0.0.1", std::to_string(shard.redis.port())}};
  replica.await_sync();
  REQUIRE(lab::eventually([&] { return shard.redis.reply_contains({"INFO"}, "state=online"); }));
  replica.process().freeze();
  shard.redis.call({"SET", "key", "value"});

  shard.redis.call({"FAILOVER"});
  CHECK(shard.await(State::cut, "failover").scopes == Scopes{Scope::writes});
  shard.redis.call({"FAILOVER", "ABORT"});
  shard.await(State::ok);

  shard.redis.process().signal(SIGTERM);
  const Verdict exiting = shard.await(State::cut, "shutdown");
  CHECK(exiting.scopes == Scopes{Scope::writes});
  CHECK(exiting.fault_in > 500s);
}

TEST_CASE("each Cluster node is probed with a key of its own slots, or with none") {
  lab::Cluster cluster{{.primaries = 1, .replicas = 0}};
  lab::RedisServer& many = cluster.primary(0);
  lab::RedisServer& one = cluster.add_node();
  lab::RedisServer& none = cluster.add_node();
  lab::Cluster::begin_move(77, many, one);
  lab::Cluster::finish_move(77, many, one);
  // The first release asked for neither GET nor CLUSTER.
  many.call(
      {"ACL", "SETUSER", "old", "on", ">old", "+ping", "+info", "+setrange", "~precog:probe:*"});
  for (const lab::RedisServer* node : {&one, &none}) {
    REQUIRE(lab::eventually([&] { return node->reply_contains({"CLUSTER", "INFO"}, "state:ok"); }));
  }
  const Watch watch{{"--redis", "redis://old:old@" + many.address(), one.address(), none.address()},
                    patient_deadline};

  for (const lab::RedisServer* node : {&many, &one}) {
    CHECK(lab::eventually([&] { return calls_of(*node, "setrange") > 3; }));
  }
  for (const lab::RedisServer* node : {&one, &none}) {
    CHECK(watch.comes_to(node->address(), State::ok));
    CHECK_THAT(node->call({"INFO"}).text,
               !Catch::Contains("errorstat_MOVED") && Catch::Contains("keyspace_misses:0\r"));
  }
  check_comes_to(watch, many.address(), "ok ()");
  many.call({"CLUSTER", "DELSLOTS", "5"});
  check_comes_to(watch, many.address(), "cut reads,writes (cluster_down)");
  many.call({"CLUSTER", "ADDSLOTS", "5"});
  check_comes_to(watch, many.address(), "ok ()");
}

TEST_CASE("a peer that cannot be judged is blind with the reason, and is not flooded") {
  const auto info = FakeRedis::bulk("role:master\r\nprecog_proxy:1\r\n");
  const FakeRedis own_proxy{{{"INFO", FakeRedis::replies(info)}}};
  const FakeRedis protected_valkey{
      {{"PING", FakeRedis::replies("-DENIED Running in protected mode because...\r\n")}}};
  FakeProxy dead_proxy;
  dead_proxy.reads_fail = dead_proxy.writes_fail = true;
  const Instant start = clock_now();
  const Watch watch{
      {"--redis", own_proxy.address(), protected_valkey.address(), dead_proxy.server.address()},
      patient_deadline};

  check_comes_to(watch, own_proxy.address(), "blind (precog_proxy)");
  check_comes_to(watch, protected_valkey.address(), "blind (auth)");
  CHECK_THAT(watch.verdict_of(protected_valkey.address()).evidence,
             Catch::Contains("protected mode"));
  check_comes_to(watch, dead_proxy.server.address(), "blind (keys_fail)");
  const int accepted = dead_proxy.server.accepted();
  CHECK(accepted <= 10 + 2 * ((clock_now() - start) / 1s));
  CHECK_FALSE(watch.was_ever_cut());
}

}  // namespace precog
