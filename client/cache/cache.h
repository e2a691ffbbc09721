#pragma once

#include "client/store/redis_store.h"
#include "client/store/single_flight.h"

namespace precog::client {

// Gets and sets whole values, with the store's origin behind them. In the cache arrangements it
// also loads misses from the origin and gives values a TTL. Thread-safe.
class Cache {
 public:
  // Both must outlive this.
  Cache(const StoreOptions& options, RedisStore& redis);

  Result get(std::string_view key, const CallOptions& options);
  // No value means delete.
  Result write(std::string_view key, std::optional<std::string_view> value,
               const CallOptions& options);

 private:
  Result load(std::string_view key, Instant deadline, Server* to_fill);
  Result write_to_all(Command command, const routing::CallParameters& call, bool needs_all);

  const StoreOptions& options_;
  RedisStore& redis_;
  const std::string ttl_;
  SingleFlight loads_;
};

}  // namespace precog::client
