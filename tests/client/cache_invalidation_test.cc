// A cache's set or del that Redis does not take still removes the old value.
#include <format>

#include "redis/topology.h"
#include "tests/client/fixtures.h"
#include "tools/lab/cluster.h"

using namespace precog;
using namespace precog::test;

namespace {

StoreOptions cache_of(std::vector<ShardAddresses> shards,
                      Arrangement arrangement = Arrangement::cache) {
  auto options = options_for(std::move(shards));
  options.arrangement = arrangement;
  options.origin = origin_of;
  return options;
}

bool loses(const lab::RedisServer& redis, std::string_view key) {
  return eventually([&] { return redis.call({"EXISTS", key}).integer == 0; });
}

// For a write that is to be refused, so that it is not held for long first.
const CallOptions& briefly() {
  static const CallOptions options{.deadline = 20ms};
  return options;
}

}  // namespace

TEST_CASE("an invalidation that is turned away in a stall runs when the stall ends") {
  lab::RedisServer redis{{"--requirepass", "secret"}};
  std::optional<Store> store{std::in_place, cache_of({{"redis://:secret@" + redis.address()}})};
  const std::array keys{"deleted", "set", "a", "b", "piped"};
  for (const char* key : keys) REQUIRE(store->set(key, "old").answered());
  store->set("kept", "old");
  store->call({"UNLINK", "unused"});
  {
    const Freeze freeze{redis.process()};
    const auto in_cut = [&]() -> Store& {
      store->gate().apply(about(redis.address(), cut()));
      return *store;
    };
    CHECK(in_cut().del("deleted", briefly()).status == Status::unknown);
    CHECK(in_cut().set("set", "new", briefly()).status == Status::not_sent);
    CHECK(in_cut().call({"DEL", "a", "b"}, briefly()).status == Status::unknown);
    const std::vector<std::vector<std::string_view>> unlink{{"unlink", "piped"}};
    CHECK(in_cut().pipeline(unlink, briefly()).front().status == Status::unknown);
    SECTION("the store lives on") { CHECK(store->get("set").reply.text == "origin of set"); }
    SECTION("the store is gone by then") { store.reset(); }
  }
  for (const char* key : keys) CHECK(loses(redis, key));
  CHECK(redis.call({"GET", "kept"}).text == "old");
}

TEST_CASE("an invalidation outlasts every kind of refusal") {
  const lab::RedisServer redis;
  Store store{cache_of({{redis.address()}})};
  REQUIRE(store.set("k", "old").answered());
  const auto is_refused = [&](Reason reason) {
    const Result result = store.set("k", "new", {.sheddable = true});
    return !result.answered() && result.reason == reason;
  };

  SECTION("shedding") {
    store.gate().apply(about(redis.address(), cut({Scope::reads, Scope::writes}, 0.999999)));
    CHECK(is_refused(Reason::shed));
  }
  SECTION("a cut of growth") {
    store.gate().apply(about(redis.address(), cut({Scope::growth})));
    CHECK(is_refused(Reason::cut));
  }
  SECTION("a full server") {
    redis.call({"CONFIG", "SET", "maxmemory", "1"});
    CHECK(is_refused(Reason::unavailable));
  }
  SECTION("errors, and then the breaker") {
    redis.call({"CONFIG", "SET", "min-replicas-to-write", "1"});
    CHECK(is_refused(Reason::unavailable));
    CHECK(eventually([&] { return is_refused(Reason::breaker); }));
    CHECK(store.get("k").reply.text == "origin of k");
    CHECK(store.call({"GET", "k"}).stale);
    redis.call({"CONFIG", "SET", "min-replicas-to-write", "0"});
  }
  CHECK(loses(redis, "k"));
}

TEST_CASE("a write that follows a queued delete is kept") {
  const lab::RedisServer redis;
  std::optional<Store> store{std::in_place, cache_of({{redis.address()}})};
  store->set("k", "old");
  redis.call({"ACL", "SETUSER", "default", "-del"});
  store->gate().apply(about(redis.address(), cut()));
  CHECK(store->del("k", {.sheddable = true}).status == Status::unknown);
  REQUIRE(eventually([&] { return !info_field(redis, "errorstat_NOPERM").empty(); }));
  store->gate().apply(about(redis.address(), ok()));

  CHECK(store->set("k", "new").answered());
  CHECK(store->get("k").reply.text == "new");
  store.reset();
  CHECK(redis.call({"GET", "k"}).text == "new");
}

TEST_CASE("a store with no room to queue a delete says so, and marks what it reads") {
  const lab::RedisServer redis;
  Store store{cache_of({{redis.address()}})};
  store.set("k", "old");
  redis.call({"CONFIG", "SET", "min-replicas-to-write", "1"});
  store.gate().apply(about(redis.address(), cut({Scope::writes})));
  const Result dropped = store.del(std::string(33U << 20, 'k'), {.sheddable = true});
  CHECK(dropped.status == Status::not_sent);
  CHECK_THAT(dropped.detail, Catch::Contains("may stay cached"));
  CHECK(store.get("k").stale);
}

TEST_CASE("a queued delete follows its key to another node of a Cluster") {
  lab::Cluster cluster{{.primaries = 2, .replicas = 0}};
  auto options = cache_of({});
  options.cluster = {cluster.primary(0).address()};
  Store store{options};
  const std::string key = cluster.key_on(0);
  REQUIRE(store.set(key, "old").answered());
  lab::Cluster::begin_move(key_slot(key), cluster.primary(0), cluster.primary(1));
  lab::Cluster::move_key(key, cluster.primary(0), cluster.primary(1));

  store.gate().apply(about(cluster.primary(0).address(), cut()));
  CHECK(store.del(key, {.sheddable = true}).status == Status::unknown);
  CHECK(eventually([&] { return cluster.primary(1).call({"DBSIZE"}).integer == 0; }));
}

TEST_CASE("each instance of a replicated cache loses the old value, and a miss fills its own") {
  std::array<lab::RedisServer, 3> servers;
  Store store{cache_of({{servers[0].address()}, {servers[1].address()}, {servers[2].address()}},
                       Arrangement::replicated_cache)};
  for (int number = 0; number < 30; ++number) store.get(std::format("missing{}", number));
  for (const auto& server : servers)
    CHECK(std::to_string(server.call({"DBSIZE"}).integer) == info_field(server, "keyspace_misses"));

  REQUIRE(store.set("k", "old").answered());
  servers[0].call({"CONFIG", "SET", "min-replicas-to-write", "1"});
  CHECK(store.set("k", "new").answered());
  for (int read = 0; read < 30; ++read) CHECK(store.get("k").reply.text == "new");
  servers[0].call({"CONFIG", "SET", "min-replicas-to-write", "0"});
  CHECK(loses(servers[0], "k"));
}

TEST_CASE("a delete that a deposed primary confirms stays queued") {
  const lab::RedisServer redis;
  Store store{cache_of({{redis.address()}})};
  REQUIRE(store.set("k", "old").answered());
  REQUIRE(store.set("lock", "mine").answered());
  Verdict deposed = about(redis.address(), cut({Scope::writes}));
  deposed.cause = "deposed";
  {
    const auto cutting = keep_applying(store.gate(), deposed);
    CHECK(store.call({"DEL", "lock"}, {.sheddable = true}).status == Status::unknown);
    CHECK(store.del("k", {.sheddable = true}).status == Status::unknown);
    REQUIRE(loses(redis, "k"));
    CHECK(redis.call({"EXISTS", "lock"}).integer == 1);
    redis.call({"SET", "k", "old"});  // As the successor still has it.
  }
  store.gate().apply(about(redis.address(), ok()));
  CHECK(loses(redis, "k"));
  CHECK(loses(redis, "lock"));
}

TEST_CASE("a queued DEL that is not repeatable is not sent again on a new connection") {
  const lab::RedisServer redis;
  std::optional<Store> store{std::in_place, cache_of({{redis.address()}})};
  REQUIRE(store->set("lock", "held").answered());
  const bool repeatable = GENERATE(false, true);
  redis.call({"CLIENT", "PAUSE", "60000", "WRITE"});
  store->gate().apply(about(redis.address(), cut()));
  store->call({"DEL", "lock"}, {.sheddable = true, .repeatable = repeatable});
  REQUIRE(eventually([&] { return info_field(redis, "blocked_clients") == "1"; }));
  redis.call({"CLIENT", "KILL", "TYPE", "normal"});
  redis.call({"CLIENT", "UNPAUSE"});
  if (repeatable) {
    CHECK(loses(redis, "lock"));
  } else {
    store.reset();
    CHECK(redis.call({"EXISTS", "lock"}).integer == 1);
  }
}
