// Mirroring, against a real Redis and a real PostgreSQL.
#include <precog/postgres_store.h>

#include <list>
#include <map>
#include <set>
#include <sstream>

#include "client/mirror/mirror.h"
#include "tests/client/mirror_fixture.h"
#include "tools/lab/scratch_directory.h"

using namespace precog;
using namespace precog::test;

namespace {

// What each key may hold: its last acknowledged write, or any that was tried after it.
void read_log(const std::string& log, std::map<std::string, std::set<std::string>>& allowed) {
  std::istringstream lines{log.substr(0, log.rfind('\n'))};
  for (std::string verb, key, value; lines >> verb >> key >> value;) {
    auto& values = allowed.try_emplace(key, std::set<std::string>{"-"}).first->second;
    if (verb == "done") values.clear();
    values.insert(value);
  }
}

}  // namespace

TEST_CASE("a bad PostgreSQL option is refused without quoting the password") {
  for (const std::string rest : {"u:secret%zz@127.0.0.1/db", "u:a@secret@127.0.0.1/db",
                                 "u:secret/a@127.0.0.1/db", "127.0.0.1?password=a@secret"}) {
    CHECK_THROWS_WITH(PostgresStore({.address = "postgresql://" + rest}),
                      !Catch::Contains("secret"));
  }
  CHECK_NOTHROW(PostgresStore({.address = "postgresql://u:a%40b@127.0.0.1/db?user=a@b"}));
  CHECK_THROWS_AS(PostgresStore({.table = "a\"; DROP"}), std::invalid_argument);
}

TEST_CASE_METHOD(Mirrored, "PostgreSQL keeps versions, pending writes and later formats") {
  const std::string key{"m:'\0\xff", 5};
  const auto first = second->put(key, "", soon());
  CHECK(second->get(key, soon()).value == "");
  const auto deleted = second->put(key, std::nullopt, soon());
  second->settle(key, first, soon());
  CHECK(second->pending("", 10, soon()) == std::vector{key});
  CHECK(second->pending(key + '\0', 10, soon()).empty());
  second->settle(key, deleted, soon());
  for (const auto& [age, rows] : {std::pair{"6 days", "1"}, {"8 days", "0"}}) {
    postgres.sql(std::string{"UPDATE precog_mirror SET written_at = now() - interval '"} + age +
                 "'");
    second->settle("another", 1, soon());
    CHECK(postgres.sql("SELECT count(*) FROM precog_mirror") == rows);
  }
  CHECK(second->put(key, "again", soon()) > deleted);

  postgres.sql("UPDATE precog_mirror SET format = 2");
  CHECK_THROWS_AS(second->get(key, soon()), SecondStore::NotRun);
  CHECK_THROWS_AS(second->put(key, "v", soon()), SecondStore::NotRun);

  // Rows of format 1 as they are stored. Every later release must pass this unchanged.
  postgres.sql(
      "INSERT INTO precog_mirror (key, value, version, pending, format) "
      "VALUES ('m:set', 'v', 7, true, 1), ('m:deleted', NULL, 8, true, 1)");
  redis.call({"SET", "m:deleted", "old"});
  const Store store{options()};
  REQUIRE(settles());
  CHECK(in_redis("m:set") == "v");
  CHECK(in_redis("m:deleted") == "-");
}

TEST_CASE_METHOD(Mirrored, "mirrored keys go to both stores and outlast the failure of either") {
  Store store{options()};
  CHECK(store.set("m:k", "1").source == Source::primary);
  CHECK(in_redis("m:k") == "1");
  CHECK(in_postgres("m:k") == "1");
  CHECK_THROWS_AS(store.call({"APPEND", "m:k", "x"}), std::invalid_argument);
  CHECK_THROWS_AS(store.call({"EVAL", "return 1", "1", "m:k"}), std::invalid_argument);
  CHECK(store.call({"LPUSH", "queue", "m:k"}).answered());

  redis.call({"DEL", "m:k"});
  CHECK(store.get("m:k").reply.text == "1");
  CHECK(eventually([&] { return store.get("m:k").source == Source::primary; }));

  store.gate().apply(about(redis.address(), cut({Scope::writes})));
  CHECK(store.set("m:k", "2").source == Source::second_store);
  CHECK(store.get("m:k").reply.text == "2");
  store.gate().apply(about(redis.address(), ok()));
  REQUIRE(eventually([&] { return store.get("m:k").source == Source::primary; }));
  CHECK(in_redis("m:k") == "2");

  postgres.stop();
  CHECK(store.set("m:k", "3").status == Status::not_sent);
  CHECK(store.get("m:k").reply.text == "2");
  CHECK(store.get("m:other").reason == Reason::second_store);
  postgres.start();
  CHECK(store.get("m:other").status == Status::no_such_key);

  redis.call({"CONFIG", "SET", "maxmemory", "1"});
  CHECK(store.set("m:k", "4").source == Source::second_store);
  CHECK(in_redis("m:k") == "-");
  CHECK(store.del("m:k").source == Source::primary);
}

TEST_CASE_METHOD(Mirrored, "pending writes reach Redis though PostgreSQL was away or is full") {
  const std::array keys{"m:a", "m:b", "m:c"};
  for (const char* key : keys) {
    redis.call({"SET", key, "old"});
    second->put(key, "new", soon());
  }
  postgres.sql(
      "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
      "CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON precog_mirror "
      "FOR EACH ROW EXECUTE FUNCTION fail()");
  redis.call({"SET", "precog:mirror:run", info_field(redis, "run_id")});  // So that no audit helps.
  postgres.stop();
  Store store{options()};
  CHECK(store.del("m:a").status == Status::not_sent);
  postgres.start();

  for (const char* key : keys) CHECK(eventually([&] { return in_redis(key) == "new"; }));
  const Result refused = store.set("m:a", "newer");
  CHECK(refused.status == Status::not_sent);
  CHECK_THAT(refused.detail, Catch::Contains("disk_full"));
  CHECK(store.get("m:a").reply.text == "new");
  CHECK(second->pending("", 10, soon()).size() == keys.size());
  postgres.sql("DROP TRIGGER no_room ON precog_mirror");
  CHECK(settles());
}

TEST_CASE_METHOD(Mirrored, "a mirror is refused where primaries may change") {
  CHECK_THROWS_WITH((Store{{.cluster = {redis.address()}, .mirror = options().mirror}}),
                    Catch::Contains("a mirror needs fixed shards"));
}

TEST_CASE_METHOD(Mirrored, "a write that Redis runs late neither wins nor resurrects") {
  const StoreOptions given = options();
  client::RedisStore store{given};
  client::Mirror mirror{given.mirror, store};
  const client::VersionedCopy copy{given.mirror, store.registry().snapshot()->router};
  const routing::TimeBudget time{clock_now(), soon()};
  REQUIRE(is_audited());
  mirror.write("m:k", "old", {});
  const auto late = given.mirror.store->get("m:k", soon());

  for (const bool evicted : {false, true}) {
    for (const auto& value : {std::optional<std::string>{"new"}, std::optional<std::string>{}}) {
      CAPTURE(evicted);
      CHECK(mirror.write("m:k", value, {}).source == Source::primary);
      CHECK(redis.call({"TTL", "precog:mirror:v1:m:k"}).integer > 0);
      if (evicted) redis.call({"DEL", "precog:mirror:v1:m:k"});
      CHECK(copy.write("m:k", late, time).answered());
      CHECK(in_redis("m:k") == value.value_or("-"));
    }
  }

  // An abandoned write has nobody to follow it up. The second meets the claim of the first.
  postgres.stop();
  redis.call({"DEL", "precog:mirror:v1:m:k"});
  for (int write = 0; write < 2; ++write) {
    copy.write("m:k", late, time);
    CHECK(in_redis("m:k") == "-");
  }
}

TEST_CASE_METHOD(Mirrored, "a Redis that restarts from an old snapshot is brought up to date") {
  Store store{options()};
  store.set("m:changed", "old");
  store.set("m:deleted", "old");
  store.set("unmirrored", "kept");
  REQUIRE(is_audited());
  redis.call({"SAVE"});
  store.set("m:changed", "new");
  store.del("m:deleted");
  REQUIRE(settles());

  postgres.stop();
  redis.restart();
  CHECK(eventually([&] { return store.get("m:changed", {.allow_stale = true}).stale; }));
  postgres.start();
  REQUIRE(is_audited());
  CHECK(in_redis("m:changed") == "new");
  CHECK(in_redis("m:deleted") == "-");
  CHECK(in_redis("unmirrored") == "kept");
}

TEST_CASE_METHOD(Mirrored, "what Redis held before it was mirrored is neither lost nor denied") {
  redis.call({"MSET", "m:kept", "old", "m:changed", "old", "m:deleted", "old"});
  redis.call({"HSET", "m:hash", "field", "old"});
  redis.call({"SAVE"});
  Store store{options()};
  REQUIRE(is_audited());
  store.set("m:changed", "new");
  store.del("m:deleted");
  REQUIRE(settles());
  SECTION("the snapshot is older than the mirror") {}
  SECTION("the snapshot is newer") { redis.call({"SAVE"}); }

  redis.restart();
  REQUIRE(is_audited());
  REQUIRE(eventually([&] { return store.get("m:kept").source == Source::primary; }));
  CHECK(in_redis("m:kept") == "old");
  CHECK(in_redis("m:changed") == "new");
  CHECK(in_redis("m:deleted") == "-");
  CHECK(redis.call({"HGET", "m:hash", "field"}).text == "old");
  CHECK_FALSE(store.get("m:never").stale);

  const auto read_in_cut = [&](std::string_view key) {
    store.gate().apply(about(redis.address(), forecast()));
    return store.get(key);
  };
  CHECK(read_in_cut("m:kept").stale);
  CHECK_FALSE(read_in_cut("m:deleted").stale);
}

TEST_CASE_METHOD(Mirrored,
                 "writers, freezes and kill -9 leave both stores equal and lose nothing") {
  const lab::ScratchDirectory logs;
  std::list<lab::Process> writers;
  std::vector<std::string> names;
  const auto start_writer = [&] {
    const auto& name = names.emplace_back(1, 'a' + names.size());
    writers.emplace_back(std::vector{lab::sibling_program("mirror_writer"), redis.address(),
                                     postgres.address(), name},
                         lab::Process::Options{.output = logs.path() / name});
  };
  // The newest writer may be slow to start, and its log shows when it has written through a phase.
  const auto let_them_write = [&](std::size_t bytes) {
    const auto size = logs.read(names.back()).size();
    REQUIRE(eventually([&] { return logs.read(names.back()).size() > size + bytes; }));
  };
  for (int writer = 0; writer < 3; ++writer) start_writer();
  for (int round = 0; round < 4; ++round) {
    let_them_write(500);
    const Freeze freeze{redis.process()};
    let_them_write(150);
    writers.pop_front();  // SIGKILL
    start_writer();
  }
  {
    const Freeze freeze{redis.process()};
    let_them_write(150);
    writers.clear();
  }
  REQUIRE(eventually([&] {
    return postgres.sql("SELECT count(*) FROM pg_stat_activity WHERE state = 'active'") == "1";
  }));
  REQUIRE_FALSE(second->pending("", 1, soon()).empty());

  const Store survivor{options()};
  REQUIRE(settles());
  std::map<std::string, std::set<std::string>> allowed;
  for (const auto& name : names) read_log(logs.read(name), allowed);
  REQUIRE(allowed.size() >= 40);
  for (const auto& [key, values] : allowed) {
    INFO(key);
    CHECK(values.contains(in_postgres(key)));
    CHECK(in_redis(key) == in_postgres(key));
  }
  for (const auto* key : {"m:shared0", "m:shared1", "m:shared2", "m:shared3"}) {
    CHECK(in_redis(key) == in_postgres(key));
  }
}

TEST_CASE_METHOD(Mirrored,
                 "a write reaches Redis after the second store's versions were set back") {
  Store store{options()};
  for (const char* value : {"one", "two", "three"}) REQUIRE(store.set("m:key", value).answered());
  REQUIRE(settles());
  postgres.sql("ALTER SEQUENCE precog_mirror_version RESTART");
  REQUIRE(store.set("m:key", "after the restore").answered());
  REQUIRE(settles());
  CHECK(in_redis("m:key") == "after the restore");
}
