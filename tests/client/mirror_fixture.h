#pragma once

#include <precog/postgres_store.h>

#include "common/clock.h"
#include "tests/client/fixtures.h"
#include "tools/lab/postgres_server.h"

namespace precog::test {

// A real Redis and a real PostgreSQL, for a mirror of the keys that begin with "m:".
struct Mirrored {
  static Instant soon() { return clock_now() + 20s; }

  StoreOptions options() const { return options(second); }
  StoreOptions options(std::shared_ptr<SecondStore> store) const {
    auto result = options_for({{redis.address()}});
    result.mirror = {.store = std::move(store), .prefixes = {"m:"}, .resync_interval = 20ms};
    return result;
  }
  // "-" stands for no value.
  std::string in_redis(const std::string& key) const {
    const Reply reply = redis.connect().call({"GET", key});
    return reply.type == Reply::Type::nil ? "-" : reply.text;
  }
  std::string in_postgres(const std::string& key) const {
    return second->get(key, soon()).value.value_or("-");
  }
  bool is_audited() const {
    return eventually([&] { return in_redis("precog:mirror:run") == info_field(redis, "run_id"); });
  }
  bool settles() const {
    return eventually([&] { return second->pending("", 1, soon()).empty(); });
  }

  lab::RedisServer redis;
  lab::PostgresServer postgres;
  std::shared_ptr<PostgresStore> second =
      std::make_shared<PostgresStore>(PostgresOptions{.address = postgres.address() + "\n"});
};

// A user's second store: it has only the four calls that are required. It counts reads.
class BasicStore : public SecondStore {
 public:
  explicit BasicStore(std::shared_ptr<SecondStore> inner) : inner_{std::move(inner)} {}

  Record get(std::string_view key, Deadline deadline) override {
    if (fails_reads) throw NotRun{"it is away"};
    ++reads;
    return inner_->get(key, deadline);
  }
  std::int64_t put(std::string_view key, std::optional<std::string_view> value,
                   Deadline deadline) override {
    return inner_->put(key, value, deadline);
  }
  void settle(std::string_view key, std::int64_t version, Deadline deadline) override {
    inner_->settle(key, version, deadline);
  }
  std::vector<std::string> pending(std::string_view from, int limit, Deadline deadline) override {
    if (fails_listings) throw NotRun{"it is away"};
    return inner_->pending(from, limit, deadline);
  }

  std::atomic<int> reads{0};
  std::atomic<bool> fails_reads{false};
  std::atomic<bool> fails_listings{false};

 protected:
  SecondStore& inner() const { return *inner_; }

 private:
  const std::shared_ptr<SecondStore> inner_;
};

}  // namespace precog::test
