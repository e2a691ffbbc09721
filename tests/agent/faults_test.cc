#include <catch2/catch.hpp>
#include <csignal>

#include "tests/agent/watched_redis.h"
#include "tools/lab/tcp_forwarder.h"

namespace precog {
namespace {

constexpr Scopes everything{Scope::reads, Scope::writes};

}  // namespace

TEST_CASE("a frozen server is cut until it thaws, on the evidence of /proc") {
  WatchedRedis shard;
  REQUIRE(probes_pass(shard.redis, 200));
  shard.redis.process().signal(SIGSTOP);
  const auto& subscription = shard.watch.watcher.subscription();
  const auto now = [&] { return subscription.verdict(shard.redis.address()).value(); };
  REQUIRE(lab::eventually([&] { return now().evidence.contains("stopped"); }));
  CHECK(now().scopes == everything);
  CHECK(now().cause == "stall");
  // Well past one lease.
  const auto sequence = now().sequence;
  CHECK(
      lab::eventually([&] { return now().sequence > sequence + 8 && now().state == State::cut; }));
  shard.redis.process().signal(SIGCONT);
  CHECK(lab::eventually([&] { return now().state == State::ok; }));
}

TEST_CASE("a slow command is cut, and named afterwards without its arguments") {
  WatchedRedis shard;
  REQUIRE(probes_pass(shard.redis, 10));
  const auto run_script = [&] {
    shard.redis.call({"EVAL", lab::busy_script, "0", "600000", "private-argument"});
  };
  CHECK(shard.watch.cut_during(run_script).scopes == everything);
  CHECK(shard.await(State::ok, "slow_command").evidence.contains("eval took"));
  REQUIRE(eventually_logs(shard.watch.agent, "eval took"));
  CHECK_THAT(shard.watch.agent.log(), !Catch::Contains("private-argument"));
}

TEST_CASE("a paused server is cut") {
  WatchedRedis shard;
  const auto pause = [&] { shard.redis.call({"CLIENT", "PAUSE", "600", "ALL"}); };
  CHECK(shard.watch.cut_during(pause).scopes == everything);
  shard.await(State::ok);
}

TEST_CASE("a script past the busy threshold stays cut until it is killed") {
  WatchedRedis shard{{"--busy-reply-threshold", "200"}};
  auto caller = shard.redis.connect();
  caller.queue(std::array<std::string_view, 3>{"EVAL", "while true do end", "0"});
  caller.receive({});
  CHECK(shard.await(State::cut, "busy").scopes == everything);
  shard.redis.call({"SCRIPT", "KILL"});
  shard.await(State::ok);
}

TEST_CASE("a crashed server is cut while it is down and while it loads") {
  // Loading takes over a minute, until the test lifts the delay.
  WatchedRedis shard{
      {"--key-load-delay", "1000", "--loading-process-events-interval-bytes", "1024"}};
  shard.redis.call({"DEBUG", "POPULATE", "100000"});
  shard.redis.call({"SAVE"});
  shard.redis.process().signal(SIGKILL);
  shard.await(State::cut, "down");
  shard.redis.restart();
  CHECK(shard.watch.watcher.await([](auto& v) { return v.cause != "down"; }).verdict.cause ==
        "loading");
  shard.redis.call({"CONFIG", "SET", "key-load-delay", "0"});
  CHECK_FALSE(shard.await(State::ok).data_lost);
}

TEST_CASE("a primary that restarts empty, and the replica that copies it, say so") {
  lab::RedisServer primary{{"--repl-diskless-sync-delay", "0"}};
  primary.call({"DEBUG", "POPULATE", "100"});
  const lab::RedisServer replica{{"--replicaof", "127.0.0.1", std::to_string(primary.port())}};
  Watch watch{{"--redis", primary.address(), replica.address()}};
  const auto of = [&](const lab::RedisServer& redis) {
    return watch.watcher.subscription().verdict(redis.address()).value_or(Verdict{});
  };
  REQUIRE(lab::eventually([&] { return of(replica).replica == Replica{true, 500ms}; }));
  CHECK(of(primary).role == Role::primary);
  primary.restart();
  REQUIRE(lab::eventually([&] { return of(primary).data_lost && of(replica).data_lost; }));
  CHECK_FALSE(of(replica).replica.value().fit);
}

TEST_CASE("a replica cut off from a primary that takes writes is unfit, though its link is up") {
  const lab::RedisServer primary{{"--repl-diskless-sync-delay", "0"}};
  lab::TcpForwarder link{primary.port()};
  const std::string port = link.address().substr(link.address().find(':') + 1);
  const lab::RedisServer replica{{"--replicaof", "127.0.0.1", port}};
  Watch watch{{"--redis", primary.address(), replica.address()}};
  REQUIRE(lab::eventually([&] {
    const auto verdict = watch.watcher.subscription().verdict(replica.address());
    return verdict && verdict->replica && verdict->replica->fit;
  }));
  for (int connection = 0; connection < link.accepted(); ++connection) link.silence(connection);
  primary.call({"SET", "key", "value"});
  CHECK_FALSE(watch.watcher.await(State::warn, "replica_stale").verdict.replica.value().fit);
  CHECK_THAT(replica.call({"INFO"}).text, Catch::Contains("master_link_status:up"));
}

TEST_CASE("a fault of writes is cut for writes alone, until it is over") {
  WatchedRedis shard{{}, patient_deadline};
  const auto& redis = shard.redis;
  redis.call({"SET", "key", "value"});
  SECTION("a pause") {
    redis.call({"CLIENT", "PAUSE", "60000", "WRITE"});
    CHECK(shard.await(State::cut, "write_pause").scopes == Scopes{Scope::writes});
    redis.call({"CLIENT", "UNPAUSE"});
  }
  SECTION("too few replicas") {
    redis.call({"CONFIG", "SET", "min-replicas-to-write", "1"});
    CHECK(shard.await(State::cut, "too_few_replicas").scopes == Scopes{Scope::writes});
    redis.call({"CONFIG", "SET", "min-replicas-to-write", "0"});
  }
  SECTION("no memory") {
    redis.call({"CONFIG", "SET", "maxmemory", "1"});
    CHECK(shard.await(State::cut, "memory").scopes == Scopes{Scope::growth});
    CHECK(lab::eventually(
        [&] { return shard.watch.verdict_of(redis.address()).evidence.contains("OOM"); }));
    redis.call({"CONFIG", "SET", "maxmemory", "0"});
  }
  SECTION("a failed save, whose status stays after saving is turned off") {
    redis.call({"CONFIG", "SET", "save", "3600 1"});
    std::filesystem::remove_all(redis.directory().path());
    redis.call({"BGSAVE"});
    CHECK(shard.await(State::cut, "save_failed").scopes == Scopes{Scope::writes});
    redis.call({"CONFIG", "SET", "save", ""});
  }
  shard.await(State::ok);
  CHECK(redis.call({"DBSIZE"}).integer == 1);
}

TEST_CASE("a connection leak is warned of, then cut for new connections") {
  WatchedRedis shard{{"--maxclients", "200"}, patient_deadline};
  auto admin = shard.redis.connect();
  std::vector<BlockingConnection> leaked;
  // The agent sends one write probe for each INFO. Leaking in step with those, and not by the
  // clock, shows it the whole climb however slowly it runs. It holds three connections itself.
  while (leaked.size() < 194 &&
         !shard.watch.verdict_of(shard.redis.address()).cuts(Scope::connects)) {
    const int probes = calls_of(admin, "setrange");
    for (int i = 0; i < 2; ++i) leaked.push_back(shard.redis.connect());
    REQUIRE(lab::eventually([&] { return calls_of(admin, "setrange") > probes; }));
  }
  CHECK(shard.await(State::warn, "connections").fault_in.has_value());
  CHECK(shard.await(State::cut, "connections").scopes == Scopes{Scope::connects});
  leaked.clear();
  shard.await(State::ok);
}

TEST_CASE("harmless look-alikes are not cut") {
  WatchedRedis shard{{}, patient_deadline};
  const auto& redis = shard.redis;
  std::vector<BlockingConnection> workers;
  for (int i = 0; i < 300; ++i) {
    workers.push_back(redis.connect());
    workers.back().queue(std::array<std::string_view, 3>{"BRPOP", "jobs", "0"});
    workers.back().receive({});
  }
  REQUIRE(probes_pass(redis, 50));

  redis.call({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "16mb"});
  auto writer = redis.connect();
  const std::string value(10'000, 'v');
  for (int i = 0; i < 3000; ++i) writer.call({"SET", std::to_string(i), value});
  redis.call({"CONFIG", "RESETSTAT"});
  REQUIRE(probes_pass(redis, 50));

  shard.watch.agent.process().signal(SIGSTOP);
  std::this_thread::sleep_for(1500ms);
  shard.watch.agent.process().signal(SIGCONT);
  REQUIRE(probes_pass(redis, 50));

  redis.call({"CLIENT", "KILL", "TYPE", "normal"});
  REQUIRE(probes_pass(redis, 50));
  writer = redis.connect();
  writer.call({"CONFIG", "SET", "requirepass", "rotated"});
  writer.call({"CLIENT", "KILL", "TYPE", "normal"});
  shard.await(State::blind, "auth");
  CHECK_FALSE(shard.watch.was_ever_cut());
}

TEST_CASE("one dead socket to a healthy server is replaced, and nothing is cut") {
  const int dead_socket = GENERATE(0, 1, 2);
  // A busy machine does stall Redis, which rightly earns a cut. A cut for the socket would last
  // until the socket was replaced, and would come in every trial.
  const auto trial_has_no_lasting_cut = [&] {
    const lab::RedisServer redis;
    lab::TcpForwarder relay{redis.port()};
    Watch watch{{"--redis", relay.address()}};
    REQUIRE(lab::eventually([&] { return relay.accepted() >= 3; }));
    REQUIRE(probes_pass(redis, 20));
    if (relay.has_closed(dead_socket)) return false;
    relay.silence(dead_socket);
    int looks = 0;
    int looks_while_cut = 0;
    REQUIRE(lab::eventually([&] {
      ++looks;
      if (watch.verdict_of(relay.address()).state != State::ok) ++looks_while_cut;
      return relay.has_closed(dead_socket);
    }));
    REQUIRE(watch.comes_to(relay.address(), State::ok));
    return 2 * looks_while_cut < looks;
  };
  bool passed = false;
  for (int trial = 0; trial < 5 && !passed; ++trial) passed = trial_has_no_lasting_cut();
  CHECK(passed);
}

}  // namespace precog
