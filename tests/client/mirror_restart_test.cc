// What a mirror does after Redis restarts, and with data that version 0.1 stored.
#include <format>

#include "client/mirror/check_state.h"
#include "client/mirror/restart_checker.h"
#include "client/store/redis_store.h"
#include "net/postgres/postgres_session.h"
#include "tests/client/mirror_fixture.h"

using namespace precog;
using namespace precog::test;

namespace {

// It has the optional calls too.
struct CheckpointingStore : BasicStore {
  using BasicStore::BasicStore;
  std::optional<std::int64_t> checkpoint(Deadline deadline) override {
    return inner().checkpoint(deadline);
  }
  std::vector<Change> changes(std::int64_t after, std::int64_t before, int limit,
                              Deadline deadline) override {
    return inner().changes(after, before, limit, deadline);
  }
};

struct Restarted : Mirrored {
  static constexpr int key_count = 600;

  // The table and the keys as version 0.1 leaves them. Every later release must open them.
  Restarted() {
    postgres.sql(std::format(R"(
      CREATE SEQUENCE precog_mirror_version;
      CREATE TABLE precog_mirror (key bytea PRIMARY KEY, value bytea, version bigint NOT NULL,
        pending boolean NOT NULL, format smallint NOT NULL,
        written_at timestamptz NOT NULL DEFAULT now());
      CREATE INDEX precog_mirror_pending ON precog_mirror (key) WHERE pending;
      CREATE INDEX precog_mirror_deleted ON precog_mirror (written_at) WHERE value IS NULL;
      INSERT INTO precog_mirror SELECT ('m:' || n)::bytea, 'old', nextval('precog_mirror_version'),
        false, 1 FROM generate_series(1, {}) AS n)",
                             key_count));
    redis.call({"EVAL", "for n = 1, ARGV[1] do redis.call('SET', 'm:' .. n, 'old') end", "0",
                std::to_string(key_count)});
    redis.call({"SET", "precog:mirror:v1:m:1", "00000000000000000001", "EX", "600"});
    redis.call({"SET", "precog:mirror:v1:m:2", "#1700000000.5", "EX", "600"});
    redis.call({"SET", "precog:mirror:run", info_field(redis, "run_id")});
  }

  client::CheckState state() const {
    return client::CheckState::parse(in_redis("precog:mirror:check:m:"));
  }
  bool reaches_checkpoint(std::int64_t version) const {
    return eventually([&] { return state().checkpoint == version; });
  }
  void restart() {
    redis.restart();
    REQUIRE(eventually([&] { return info_field(redis, "loading") == "0"; }));
  }
  std::int64_t keys_in_redis() const { return redis.call({"DBSIZE"}).integer; }
};

}  // namespace

TEST_CASE_METHOD(Restarted, "a mirror of version 0.1 opens whole, and gains an index") {
  const auto rows = [&] {
    return postgres.sql(
        "SELECT md5(string_agg(held::text, '' ORDER BY key)) FROM precog_mirror held");
  };
  const std::string before = rows();
  const auto counted = std::make_shared<CheckpointingStore>(second);
  Store store{options(counted)};
  REQUIRE(reaches_checkpoint(key_count));
  for (int number = 1; number <= key_count; ++number)
    REQUIRE(store.get(std::format("m:{}", number)).reply.text == "old");
  CHECK(counted->reads == 0);
  CHECK(rows() == before);
  CHECK(eventually([&] {
    return postgres.sql(
               "SELECT indisvalid FROM pg_index "
               "WHERE indexrelid = to_regclass('precog_mirror_changes')") == "t";
  }));
  for (const char* key : {"m:1", "m:2", "m:3"}) {
    CHECK(store.set(key, "new").source == Source::primary);
    CHECK(in_redis(key) == "new");
  }
}

TEST_CASE_METHOD(Restarted, "a restart costs a read of each lost write, and adds no keys") {
  const auto counted = std::make_shared<CheckpointingStore>(second);
  Store store{options(counted)};
  const Store other{options(counted)};
  REQUIRE(reaches_checkpoint(key_count));
  redis.call({"SAVE"});
  const std::int64_t keys = keys_in_redis();
  restart();
  REQUIRE(is_audited());
  CHECK(counted->reads == 0);
  CHECK(keys_in_redis() == keys);

  constexpr int lost = 300;  // More than a page.
  for (int number = 1; number <= lost; ++number)
    REQUIRE(store.set(std::format("m:{}", 2 + number), "new").answered());
  store.set("m:added", "new");
  REQUIRE(settles());
  REQUIRE(reaches_checkpoint(key_count + lost + 1));
  counted->reads = 0;
  restart();
  REQUIRE(is_audited());
  CHECK(counted->reads <= 2 * lost + 20);  // A copy with no version takes a second read.
  CHECK(keys_in_redis() == keys);
  for (int number = 1; number <= lost; ++number)
    REQUIRE(in_redis(std::format("m:{}", 2 + number)) == "new");

  // Nothing but the read itself can notice this restart in time.
  auto inattentive = options();
  inattentive.mirror.resync_interval = 1h;
  Store reader{inattentive};
  REQUIRE(eventually([&] { return reader.get("m:3").source == Source::primary; }));
  counted->fails_reads = true;
  restart();
  CHECK(reader.get("m:3").reply.text == "new");
  CHECK(Store{inattentive}.get("m:302").reply.text == "new");
}

TEST_CASE_METHOD(Restarted, "with no checkpoints one store scans, and another can take over") {
  const std::array basic{std::make_shared<BasicStore>(second),
                         std::make_shared<BasicStore>(second)};
  Store first{options(basic[0])};
  Store other{options(basic[1])};
  REQUIRE(eventually([&] { return !state().run.empty(); }));
  redis.call({"SAVE"});
  const std::int64_t keys = keys_in_redis();
  first.set("m:3", "new");
  first.del("m:4");
  REQUIRE(settles());

  restart();
  REQUIRE(is_audited());
  CHECK(basic[0]->reads + basic[1]->reads < 2 * key_count);
  CHECK(keys_in_redis() < keys);
  CHECK(in_redis("m:3") == "new");
  CHECK(in_redis("m:4") == "-");

  // While the second store is away, Redis still answers.
  for (const auto& store : basic) store->fails_reads = true;
  restart();
  Result doubted;
  REQUIRE(eventually([&] { return (doubted = other.get("m:3")).answered(); }));
  CHECK(doubted.reply.text == "old");
  CHECK(doubted.stale);

  auto slow = options(std::make_shared<BasicStore>(second));
  slow.mirror.resync_keys_per_second = 2;
  {
    const Store short_lived{slow};
    REQUIRE(eventually([&] { return state().run == info_field(redis, "run_id"); }));
  }
  basic[1]->fails_reads = false;
  REQUIRE(is_audited());
  CHECK(in_redis("m:3") == "new");
}

TEST_CASE_METHOD(Restarted, "a checkpoint passes no write that is pending or not yet committed") {
  CHECK(second->checkpoint(soon()) == key_count);
  const auto pending = second->put("m:1", "new", soon());
  second->settle("m:2", second->put("m:2", "new", soon()), soon());
  CHECK(second->checkpoint(soon()) == key_count);
  second->settle("m:1", pending, soon());

  // The row's lock stops this put after it has drawn its version.
  PostgresSession locker{postgres.address(), soon()};
  locker.query("BEGIN", {}, soon());
  locker.query("SELECT '' FROM precog_mirror WHERE key = 'm:3' FOR UPDATE", {}, soon());
  auto open = in_background([&] { return second->put("m:3", "new", soon()); });
  REQUIRE(eventually([&] {
    return postgres.sql("SELECT last_value FROM precog_mirror_version") ==
           std::to_string(key_count + 3);
  }));
  auto checkpoint = in_background([&] { return second->checkpoint(soon()); });
  CHECK(still_waits(checkpoint));
  locker.query("COMMIT", {}, soon());
  CHECK(checkpoint.get() == open.get() - 1);
}

TEST_CASE("a checked server that has become a replica vouches for no connection") {
  const lab::RedisServer redis;
  const lab::RedisServer successor{{"--requirepass", "so that no data is copied"}};
  redis.call({"SET", "precog:mirror:run", info_field(redis, "run_id")});
  const StoreOptions options = options_for({{redis.address()}});
  client::RedisStore store{options};
  const auto table = store.registry().snapshot();
  const client::VersionedCopy copy{options.mirror, table->router};
  client::RestartChecker checker{options.mirror, copy, 0};
  REQUIRE(checker.read_if_checked("m:k", {clock_now(), Mirrored::soon()}));
  redis.call({"REPLICAOF", "127.0.0.1", info_field(successor, "tcp_port")});
  CHECK_FALSE(checker.read_if_checked("m:k", {clock_now(), Mirrored::soon()}));
}
