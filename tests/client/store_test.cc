// The store against real servers, with verdicts fed by hand.
#include <precog/command_table.h>

#include <map>
#include <set>

#include "client/store/key_router.h"
#include "redis/topology.h"
#include "tests/client/fixtures.h"
#include "tools/lab/reserved_port.h"

using namespace precog;
using namespace precog::test;

TEST_CASE("commands are classed by the server's own table") {
  const lab::RedisServer redis;
  const CommandTable table{redis.call({"COMMAND"})};
  const auto find = [&](std::vector<std::string_view> command) { return table.find(command); };
  CHECK(find({"hGet", "k", "f"}).scope == Scope::reads);
  CHECK(find({"OBJECT", "ENCODING", "k"}).scope == Scope::reads);
  CHECK(find({"OBJECT", "ENCODING", "k"}).first_key == 2);
  CHECK(find({"LPUSH", "k", "v"}).scope == Scope::growth);
  CHECK(find({"NOSUCH"}).scope == Scope::growth);
  for (const auto* name : {"RPOP", "BLMOVE", "DEL", "PEXPIRE", "EVAL", "PUBLISH"}) {
    CHECK(find({name}).scope == Scope::writes);
  }
  CHECK(find({"BRPOP", "a", "b", "0"}).blocks);
  CHECK(find({"BRPOP", "a", "b", "0"}).end_key == 3);
  CHECK(find({"EVAL", "script", "99", "k"}).end_key == 4);
}

TEST_CASE("results tell a value, a missing key and an error apart") {
  const lab::RedisServer redis;
  Store store{options_for({{redis.address()}})};
  const std::string binary{"a\0\r\nb", 5};
  CHECK(store.set(binary, binary).status == Status::ok);
  CHECK(store.get(binary).reply.text == binary);
  CHECK(store.get(binary).source == Source::primary);
  CHECK(store.call({"INCR", binary}).status == Status::error);
  CHECK(store.del(binary).reply.integer == 1);
  CHECK(store.get(binary).status == Status::no_such_key);
  CHECK_THROWS_AS(store.call({"select", "1"}), std::invalid_argument);
  CHECK_THROWS_AS(Store{options_for({})}, std::invalid_argument);
}

TEST_CASE("the longest deadline and timeout that can be given mean no limit") {
  const lab::RedisServer redis;
  auto options = options_for({{redis.address()}});
  options.attempt_timeout = options.deadline = Duration::max();
  options.origin = origin_of;
  Store store{options};
  CHECK(store.set("k", "v").answered());
  CHECK(store.get("k").source == Source::primary);
}

TEST_CASE("a password in a URL reaches no name and no result") {
  const lab::RedisServer guarded{{"--requirepass", "a@hunter2"}};
  const lab::RedisServer without_auth{{"--rename-command", "AUTH", ""}};
  const auto set = [](const lab::RedisServer& redis, const std::string& url) {
    Store store{options_for({{url}})};
    REQUIRE(store.shard_of("k") == redis.address());
    const Result result = store.set("k", "v");
    CHECK_THAT(result.detail + result.reply.text, !Catch::Contains("hunter2"));
    return result.status;
  };
  CHECK(set(guarded, "redis://:a@hunter2@" + guarded.address()) == Status::ok);
  CHECK(set(guarded, "redis://" + guarded.address() + "?db=0&password=a@hunter2") == Status::ok);
  CHECK(set(guarded, "redis://:wrong-hunter2@" + guarded.address()) == Status::not_sent);
  set(without_auth, "redis://:hunter2@" + without_auth.address());  // Its error quotes arguments.
}

TEST_CASE("a write that the server refuses is an error, and reads and deletes go on") {
  const lab::RedisServer redis;
  Store store{options_for({{redis.address()}})};
  store.set("k", "v");
  redis.call({"CONFIG", "SET", "maxmemory", "1"});
  for (int call = 0; call < 20; ++call) CHECK(store.set("x", "v").reason == Reason::unavailable);
  CHECK(store.del("x").answered());

  redis.call({"CONFIG", "SET", "maxmemory", "0", "min-replicas-to-write", "1"});
  const Result refused = store.set("x", "v");
  CHECK(refused.status == Status::error);
  CHECK(refused.reply.error_code() == "NOREPLICAS");
  CHECK(eventually([&] { return store.set("x", "v").reason == Reason::breaker; }));
  CHECK(store.get("k").reply.text == "v");
}

TEST_CASE("keys keep to their shards, in single calls and pipelines") {
  CHECK(key_slot("123456789") == 0x31C3);
  CHECK(key_slot("a{123456789}b") == 0x31C3);
  std::array<lab::RedisServer, 2> servers;
  Store store{options_for({{servers[0].address()}, {servers[1].address()}})};
  REQUIRE(store.shard_of("b") == servers[0].address());
  REQUIRE(store.shard_of("a") == servers[1].address());
  const std::vector<std::vector<std::string_view>> batch{
      {"INCRBY", "a", "1"}, {"INCRBY", "b", "20"}, {"INCRBY", "a", "2"}};
  const auto results = store.pipeline(batch);
  CHECK(results[1].reply.integer == 20);
  CHECK(results[2].reply.integer == 3);
  CHECK(servers[0].call({"GET", "b"}).text == "20");
  CHECK_THROWS_AS(store.call({"MGET", "a", "b"}), std::invalid_argument);
  CHECK_THROWS_AS(store.call({"DBSIZE"}), std::invalid_argument);
  CHECK(store.call({"DBSIZE"}, {.route_by = "a"}).reply.integer == 1);

  const Freeze freeze{servers[1].process()};
  const auto partial = store.pipeline(batch, {.deadline = 500ms});
  CHECK(partial[0].status == Status::unknown);
  CHECK(partial[1].reply.integer == 40);
}

TEST_CASE("each shard of a pipeline is held, diverted or read from a replica on its own") {
  const lab::RedisServer healthy;
  lab::RedisServer troubled{{"--repl-diskless-sync-delay", "0"}};
  const lab::RedisServer replica{{"--replicaof", "127.0.0.1", std::to_string(troubled.port())}};
  Store store{options_for({{healthy.address()}, {troubled.address(), {replica.address()}}})};
  const std::string large(8'000'000, 'v');  // More than a socket holds.
  const std::vector<std::vector<std::string_view>> writes{{"SET", "a", "1"}, {"SET", "b", large}};
  const std::vector<std::vector<std::string_view>> reads{{"GET", "a"}, {"GET", "b"}};
  REQUIRE(std::ranges::all_of(store.pipeline(writes), &Result::answered));
  replica.await_sync();
  REQUIRE(eventually([&] { return replica.call({"DBSIZE"}).integer == 1; }));

  std::optional<Freeze> freeze{troubled.process()};
  auto reading = in_background([&] { return store.pipeline(reads, {.allow_stale = true}); });
  REQUIRE(still_waits(reading));
  store.gate().apply(about(troubled.address(), cut()));
  const auto read = reading.get();
  CHECK(read[0].source == Source::replica);
  CHECK(read[1].reply.text.size() == large.size());

  store.gate().apply(about(troubled.address(), cut()));
  const auto shed = store.pipeline(writes, {.sheddable = true});
  CHECK(shed[0].status == Status::not_sent);
  CHECK(shed[1].status == Status::ok);

  healthy.call({"DEL", "b"});
  auto writing = in_background([&] { return store.pipeline(writes); });
  CHECK(eventually([&] { return healthy.call({"EXISTS", "b"}).integer == 1; }));
  freeze.reset();
  store.gate().apply(about(troubled.address(), ok()));
  CHECK(std::ranges::all_of(writing.get(), &Result::answered));
}

TEST_CASE("adding a cache moves only the keys that it takes") {
  const std::vector<client::Route> four{{"a:1"}, {"b:1"}, {"c:1"}, {"d:1"}};
  const client::KeyRouter before{Arrangement::cache, {four.begin(), four.end() - 1}};
  const client::KeyRouter after{Arrangement::cache, four};
  std::map<std::string, int> moved;
  for (int number = 0; number < 4000; ++number) {
    const auto key = std::to_string(number);
    if (before.route(key).name != after.route(key).name) ++moved[after.route(key).name];
  }
  CHECK(moved.size() == 1);
  CHECK(moved["d:1"] == Approx(1000).margin(200));
}

TEST_CASE("an abandoned write runs once, and its reply reaches nobody else") {
  lab::RedisServer redis;
  auto options = options_for({{redis.address()}});
  options.connections = 1;
  options.attempt_timeout = 200ms;
  Store store{options};
  REQUIRE(store.call({"INCRBY", "n", "2"}).answered());
  const int opened = std::stoi(info_field(redis, "total_connections_received"));
  {
    const Freeze freeze{redis.process()};
    const Result abandoned = store.call({"INCR", "n"});
    CHECK(abandoned.status == Status::unknown);
    CHECK(abandoned.reason == Reason::timeout);
    CHECK(store.call({"INCR", "n"}, {.deadline = 50ms}).status == Status::not_sent);
  }
  CHECK(store.call({"INCRBY", "n", "100"}).reply.integer == 103);
  CHECK(std::stoi(info_field(redis, "total_connections_received")) == opened + 1);  // INFO's own.
}

TEST_CASE("abandoned calls do not clog the pool or swallow data") {
  const lab::RedisServer redis;
  auto options = options_for({{redis.address()}});
  options.connections = 1;
  Store store{options};
  store.call({"LLEN", "jobs"});
  SECTION("a paused write") {
    redis.call({"CLIENT", "PAUSE", "60000", "WRITE"});
    CHECK(store.set("k", "v", {.deadline = 200ms}).status == Status::unknown);
    CHECK(store.get("k").status == Status::no_such_key);
  }
  SECTION("a blocking pop") {
    CHECK(store.call({"BRPOP", "jobs", "0"}, {.deadline = 200ms}).status == Status::unknown);
    CHECK(eventually([&] { return info_field(redis, "blocked_clients") == "0"; }));
  }
}

TEST_CASE("an abandoned pop swallows nothing where COMMAND is forbidden") {
  const lab::RedisServer redis;
  redis.call({"ACL", "SETUSER", "default", "-command"});
  Store store{options_for({{redis.address()}})};
  REQUIRE(store.call({"LLEN", "jobs"}).answered());
  CHECK(store.call({"BRPOP", "jobs", "0"}, {.deadline = 200ms}).status == Status::unknown);
  CHECK(eventually([&] { return info_field(redis, "blocked_clients") == "0"; }));
}

TEST_CASE("a connection that the server closed while it was idle fails no write") {
  const lab::RedisServer redis;
  Store store{options_for({{redis.address()}})};
  store.set("k", "1");
  redis.call({"CLIENT", "KILL", "TYPE", "normal"});
  std::this_thread::sleep_for(5ms);
  CHECK(store.set("k", "2").status == Status::ok);
}

TEST_CASE("when no connection can be opened, calls share those that are open") {
  const lab::RedisServer redis;
  Store store{options_for({{redis.address()}})};
  store.set("k", "v");
  SECTION("the agent says so") {
    store.gate().apply(about(redis.address(), cut({Scope::connects})));
  }
  SECTION("the server says so") { store.call({"CONFIG", "SET", "maxclients", "1"}); }
  std::vector<std::future<Result>> calls(8);
  for (auto& call : calls) {
    call = in_background([&] { return store.call({"EVAL_RO", lab::busy_script, "0", "5000"}); });
  }
  for (auto& call : calls) CHECK(call.get().status == Status::ok);
}

TEST_CASE("a cut releases waiting reads to the fallback, and holds other calls unsent") {
  lab::RedisServer redis;
  auto options = options_for({{redis.address()}});
  options.origin = origin_of;
  options.connections = 1;
  options.gate.max_held = 1;
  Store store{options};
  std::optional<Freeze> freeze{redis.process()};
  auto sent = in_background([&] { return store.get("a"); });
  auto queued = in_background([&] { return store.get("b"); });
  REQUIRE(still_waits(sent));

  store.gate().apply(about(redis.address(), cut()));
  for (const Result& result : {sent.get(), queued.get()}) {
    CHECK(result.source == Source::origin);
    CHECK(result.reason == Reason::cut);
  }
  std::array writes{in_background([&] { return store.set("k", "v"); }),
                    in_background([&] { return store.set("k", "v"); })};
  REQUIRE(eventually([&] { return !still_waits(writes[0]) || !still_waits(writes[1]); }));
  freeze.reset();
  store.gate().apply(about(redis.address(), ok()));
  CHECK(std::set{writes[0].get().status, writes[1].get().status} ==
        std::set{Status::ok, Status::not_sent});
}

TEST_CASE("with no agent, a timeout leaves the fallback time, and the breaker trips and recovers") {
  lab::RedisServer redis;
  std::vector<bool> trips;
  auto options = options_for({{redis.address()}});
  options.deadline = 300ms;
  options.origin = origin_of;
  options.gate.breaker = {.min_failures = 2, .first_pause = 1s};  // So the third call is no trial.
  options.gate.on_breaker = [&](const BreakerEvent& event) { trips.push_back(event.tripped); };
  Store store{options};
  {
    const Freeze freeze{redis.process()};
    for (const Reason reason : {Reason::timeout, Reason::timeout, Reason::breaker}) {
      const Result result = store.get("k");
      CHECK(result.reason == reason);
      CHECK(result.reply.text == "origin of k");
    }
  }
  CHECK(eventually([&] { return store.get("k").source == Source::primary; }));
  CHECK(trips == std::vector{true, false});
}

TEST_CASE("a needless cut fails no read even when the fallback is broken or full") {
  const lab::RedisServer redis;
  auto options = options_for({{redis.address()}});
  options.fallback_budget = 2;
  std::atomic<int> inside{0};
  std::atomic<int> fallback_runs{0};
  std::atomic<bool> over_budget{false};
  Store store{options};
  const auto broken = [&](Deadline) -> Reply {
    ++fallback_runs;
    if (++inside > 2) over_budget = true;
    std::this_thread::sleep_for(5ms);
    --inside;
    throw std::runtime_error{"down"};
  };
  std::vector<std::future<Result>> reads(8);
  store.gate().apply(about(redis.address(), cut()));
  for (auto& read : reads) {
    read = in_background([&] { return store.get("k", {.fallback = broken}); });
  }
  CHECK(eventually([&] { return fallback_runs == 8; }));
  store.gate().apply(about(redis.address(), ok()));
  for (auto& read : reads) CHECK(read.get().source == Source::primary);
  CHECK_FALSE(over_budget);
}

TEST_CASE("a replica answers only reads that allow it, and only while it is fit") {
  const lab::RedisServer primary{{"--repl-diskless-sync-delay", "0"}};
  const lab::RedisServer replica{{"--replicaof", "127.0.0.1", std::to_string(primary.port())}};
  Store store{options_for({{primary.address(), {replica.address()}}})};
  store.set("k", "v");
  REQUIRE(eventually([&] { return replica.connect().call({"GET", "k"}).text == "v"; }));
  const auto read = [&](const CallOptions& options) {
    store.gate().apply(about(primary.address(), forecast()));
    return store.get("k", options);
  };
  const auto vouch = [&](Replica fitness) {
    store.gate().apply(about(replica.address(), {.state = State::ok, .replica = fitness}));
  };

  CHECK(read({}).source == Source::primary);
  CHECK(read({.allow_stale = true}).source == Source::replica);  // By its own INFO.
  CHECK(read({.allow_stale = true, .max_staleness = 1h}).source == Source::primary);
  vouch({.fit = true, .staleness = 100ms});
  std::this_thread::sleep_for(5ms);
  const Result result = read({.allow_stale = true, .max_staleness = 1h});
  CHECK(result.reply.text == "v");
  CHECK(result.stale);
  CHECK(result.staleness >= 105ms);
  CHECK(read({.allow_stale = true, .max_staleness = 104ms}).source == Source::primary);
  vouch({.fit = false});
  CHECK(read({.allow_stale = true}).source == Source::primary);
}

TEST_CASE("a replica that no agent speaks for is not read before it has synced") {
  const lab::RedisServer primary;
  const lab::ReservedPort nobody;
  const lab::RedisServer replica{{"--replicaof", "127.0.0.1", std::to_string(nobody.number())}};
  Store store{options_for({{primary.address(), {replica.address()}}})};
  store.gate().apply(about(primary.address(), forecast()));
  CHECK(store.get("k", {.allow_stale = true}).source == Source::primary);
}

TEST_CASE("a miss on a shard that lost its data is no evidence") {
  const lab::RedisServer redis;
  Store store{options_for({{redis.address()}})};
  store.gate().apply(about(redis.address(), {.state = State::warn, .data_lost = true}));
  CHECK(store.get("k").stale);
  const std::vector<std::vector<std::string_view>> mixed{{"SET", "a", "1"}, {"GET", "k"}};
  const auto results = store.pipeline(mixed);
  CHECK_FALSE(results[0].stale);
  CHECK(results[1].stale);
  const auto fallback = [](Deadline) { return Reply{.type = Reply::Type::string, .text = "v"}; };
  CHECK(store.get("k", {.fallback = fallback}).reply.text == "v");
}

TEST_CASE("a cache loads a missing key once, and keeps no load that a delete overtook") {
  const lab::RedisServer redis;
  std::atomic<int> loads{0};
  std::promise<void> release;
  auto options = options_for({{redis.address()}});
  options.arrangement = Arrangement::cache;
  options.origin = [&, released = release.get_future().share()](std::string_view key, Deadline by) {
    ++loads;
    released.wait();
    return origin_of(key, by);
  };
  Store store{options};
  auto overtaken = in_background([&] { return store.get("gone"); });
  CHECK(eventually([&] { return loads == 1; }));
  store.del("gone");
  std::vector<std::future<Result>> reads(8);
  for (auto& read : reads) read = in_background([&] { return store.get("k"); });
  CHECK(eventually([&] { return info_field(redis, "keyspace_misses") == "9"; }));
  CHECK(still_waits(reads.front()));
  release.set_value();

  for (auto& read : reads) CHECK(read.get().reply.text == "origin of k");
  CHECK(overtaken.get().answered());
  CHECK(loads == 2);
  CHECK(store.get("k").source == Source::primary);
  CHECK(redis.call({"TTL", "k"}).integer > 0);
  CHECK(redis.call({"EXISTS", "gone"}).integer == 0);
}

TEST_CASE("any healthy instance of a replicated cache serves a key") {
  const std::array<lab::RedisServer, 2> servers;
  auto options = options_for({{servers[0].address()}, {servers[1].address()}});
  options.arrangement = Arrangement::replicated_cache;
  Store store{options};
  CHECK(store.set("k", "v").answered());
  servers[0].call({"SET", "k", "from the cut instance"});
  for (int call = 0; call < 40; ++call) {
    store.gate().apply(about(servers[0].address(), forecast()));
    CHECK(store.get("k").reply.text == "v");
  }
  CHECK(store.del("k", {.sheddable = true}).status == Status::unknown);
  CHECK_THROWS_AS(store.call({"INCR", "n"}), std::invalid_argument);
}
