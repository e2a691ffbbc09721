#pragma once

#include <deque>
#include <future>
#include <thread>

#include "client/mirror/pending_keys.h"
#include "client/mirror/restart_checker.h"
#include "client/mirror/versioned_copy.h"
#include "client/store/redis_store.h"

namespace precog::client {

// Reads and writes the keys that live in a second store, which is the authority, and in Redis. A
// write commits in the second store, marked pending, then goes to Redis, and then clears the mark.
// A thread of this class repairs whatever Redis missed. Redis's copy is fresh only if its key is
// known not to be pending, and its server has been checked since it started. Thread-safe.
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
  Result read_copy(std::string_view key, const routing::CallParameters& call, bool may_be_behind);
  Result load(std::string_view key, Instant deadline, bool fill);
  void hide_old_copy(std::string_view key, Instant committed_at, Instant deadline);
  void refuse_direct_write(Command command, const CommandTraits& traits) const;
  void keep_in_step(const std::stop_token& stop);

  const MirrorOptions& options_;
  RedisStore& redis_;
  const VersionedCopy copy_;
  PendingKeys pending_;
  std::deque<RestartChecker> checkers_;  // One for each shard.
  // The thread's first look at the servers, and how long it is worth waiting for.
  std::promise<void> first_check_;
  const std::shared_future<void> first_checked_{first_check_.get_future()};
  const Instant first_check_due_;
  std::jthread thread_;
};

}  // namespace precog::client
