#include <precog/store.h>

#include "client/cache/cache.h"
#include "client/mirror/mirror.h"
#include "common/require.h"

namespace precog {
namespace {

StoreOptions checked(StoreOptions options) {
  const bool fixed = !options.shards.empty();
  const bool has_sentinels = !options.sentinel.addresses.empty();
  require(fixed || has_sentinels || !options.cluster.empty(),
          "there must be at least one shard, Cluster node or Sentinel");
  require(fixed + has_sentinels + !options.cluster.empty() == 1,
          "give only one of shards, cluster and sentinel");
  require(has_sentinels != options.sentinel.set.empty(),
          "sentinel needs both addresses and the name of a set");
  require(options.sentinel.database >= 0, "sentinel.database must not be negative");
  require(fixed || options.arrangement != Arrangement::replicated_cache,
          "a replicated cache needs fixed shards");
  // A write that the old primary takes after the new one has been checked would never be repaired.
  require(fixed || !options.mirror.store,
          "a mirror needs fixed shards: a failover could leave Redis behind it unnoticed");
  require(options.deadline.count() > 0, "deadline must be positive");
  require(!options.attempt_timeout || options.attempt_timeout->count() > 0,
          "attempt_timeout must be positive");
  require(options.connections > 0, "connections must be positive");
  require(options.fallback_budget > 0, "fallback_budget must be positive");
  require(options.cache_ttl.count() > 0, "cache_ttl must be positive");
  const MirrorOptions& mirror = options.mirror;
  require(mirror.prefixes.empty() == !mirror.store, "a mirror needs both a store and prefixes");
  require(!mirror.store || options.arrangement == Arrangement::storage,
          "only the storage arrangement can be mirrored");
  require(mirror.resync_interval.count() > 0 && mirror.resync_keys_per_second > 0,
          "the interval and the rate of re-syncing must be positive");
  if (options.attempt_timeout > client::longest_wait)
    options.attempt_timeout = client::longest_wait;
  return options;
}

}  // namespace

// Stacks the layers. A mirrored key goes through the mirror, and any other through the cache.
class Store::Impl {
 public:
  explicit Impl(StoreOptions given) : options{checked(std::move(given))} {
    if (options.mirror.store) mirror = std::make_unique<client::Mirror>(options.mirror, redis);
  }

  bool mirrors(std::string_view key) const { return mirror && mirror->covers(key); }
  Result write(std::string_view key, std::optional<std::string_view> value,
               const CallOptions& call) {
    return mirrors(key) ? mirror->write(key, value, call) : cache.write(key, value, call);
  }

  const StoreOptions options;
  client::RedisStore redis{options};
  client::Cache cache{options, redis};
  std::unique_ptr<client::Mirror> mirror;
};

Store::Store(StoreOptions options) : impl_{std::make_unique<Impl>(std::move(options))} {}

Store::~Store() = default;

Result Store::get(std::string_view key, const CallOptions& options) {
  return impl_->mirrors(key) ? impl_->mirror->get(key, options) : impl_->cache.get(key, options);
}

Result Store::set(std::string_view key, std::string_view value, const CallOptions& options) {
  return impl_->write(key, value, options);
}

Result Store::del(std::string_view key, const CallOptions& options) {
  return impl_->write(key, std::nullopt, options);
}

Result Store::call(std::span<const std::string_view> command, const CallOptions& options) {
  return impl_->cache.call(command, options);
}

std::vector<Result> Store::pipeline(std::span<const std::vector<std::string_view>> commands,
                                    const CallOptions& options) {
  return impl_->cache.pipeline(commands, options);
}

std::string Store::shard_of(std::string_view key) const { return impl_->redis.shard_of(key); }

Gate& Store::gate() { return impl_->redis.registry().gate(); }

}  // namespace precog
