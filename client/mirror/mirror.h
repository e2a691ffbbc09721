#pragma once

#include <thread>

#include "client/mirror/stale_keys.h"
#include "client/mirror/versioned_copy.h"
#include "client/store/redis_store.h"

namespace precog::client {

// Reads and writes the keys that live in a second store, which is the authority, and in Redis. A
// write commits in the second store, marked pending, then goes to Redis, and then clears the mark.
// A thread of this class repairs whatever Redis missed. Thread-safe.
class Mirror {
 public:
  // Both must outlive this. The store's shards must be fixed.
  Mirror(const MirrorOptions& options, RedisStore& redis);

  bool covers(std::string_view key) const { return copy_.covers(key); }
  Result get(std::string_view key, const CallOptions& options);
  // No value means delete.
  Result write(std::string_view key, std::optional<std::string_view> value,
               const CallOptions& options);

 private:
  Result load(std::string_view key, Instant deadline, bool fill);
  void refuse_direct_write(Command command, const CommandTraits& traits) const;
  void keep_in_step(const std::stop_token& stop);

  const MirrorOptions& options_;
  RedisStore& redis_;
  const VersionedCopy copy_;
  StaleKeys stale_;
  std::jthread thread_;
};

}  // namespace precog::client
