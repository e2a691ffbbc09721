#pragma once

#include "client/cache/invalidator.h"
#include "client/store/redis_store.h"
#include "client/store/single_flight.h"

namespace precog::client {

// Gets and sets whole values, with the store's origin behind them. In the cache arrangements it
// also loads misses from the origin, gives values a TTL, and sees that a write which fails still
// removes the old value. Thread-safe.
class Cache {
 public:
  // Both must outlive this.
  Cache(const StoreOptions& options, RedisStore& redis);

  Result get(std::string_view key, const CallOptions& options);
  // No value means delete.
  Result write(std::string_view key, std::optional<std::string_view> value,
               const CallOptions& options);
  // As in Store. DEL and UNLINK invalidate their keys as write() does.
  Result call(Command command, const CallOptions& options);
  std::vector<Result> pipeline(std::span<const std::vector<std::string_view>> commands,
                               const CallOptions& options);

 private:
  bool is_cache() const { return options_.arrangement != Arrangement::storage; }
  bool is_replicated() const { return options_.arrangement == Arrangement::replicated_cache; }

  std::optional<Route> without_pending(const Route& route, std::string_view key) const;
  Result get_from(const Route& route, std::string_view key, const routing::CallParameters& call,
                  const CallOptions& options, const Fallback& fallback);
  Result load(std::string_view key, std::string_view routing_key, Instant deadline,
              std::span<routing::Node* const> to_fill = {});
  Result write_to_all(Command command, const routing::CallParameters& call, bool is_delete);
  void note_write(const Route& route, std::string_view key, std::string_view routing_key,
                  Instant began, bool is_delete, Result& result,
                  Delivery delivery = Delivery::until_confirmed);
  bool before_command(Command command, const routing::TimeBudget& budget);
  void after_command(Command command, const CallOptions& options, Instant began, Result& result);

  const StoreOptions& options_;
  RedisStore& redis_;
  const std::string ttl_;
  SingleFlight loads_;
  Invalidator invalidator_;
};

}  // namespace precog::client
