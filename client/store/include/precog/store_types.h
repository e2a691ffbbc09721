#pragma once

#include <precog/gate_types.h>
#include <precog/result.h>
#include <precog/second_store.h>
#include <precog/tls_files.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace precog {

struct CallOptions {
  std::optional<std::chrono::microseconds> deadline;  // In place of the store's.
  // When the deadline began to run, if the call has already waited in a queue of yours.
  std::optional<std::chrono::steady_clock::time_point> started;

  bool allow_stale = false;                                // A fit replica may answer this read.
  std::optional<std::chrono::milliseconds> max_staleness;  // And only one known to be this fresh.
  bool sheddable = false;   // Better dropped than sent to a shard in trouble.
  bool repeatable = false;  // A write that may safely run twice.

  std::optional<Scope> scope;                // In place of the class in the server's command table.
  std::optional<std::string_view> route_by;  // In place of the command's keys.

  // Answers a single read when Redis cannot, in place of the store's origin and within the same
  // budget. It returns by the deadline, and throws on failure.
  std::function<Reply(Deadline)> fallback;
};

enum class Arrangement : std::uint8_t {
  storage,           // A key's shard follows from its hash slot and the number of shards.
  cache,             // Consistent hashing by the shards' names. Misses are loaded from the origin.
  replicated_cache,  // Every instance may hold every key, and keys never change.
};

struct ShardAddresses {
  std::string primary;  // A Redis address or URL.
  std::vector<std::string> replicas;
};

// One set of servers that Sentinels watch.
struct SentinelOptions {
  std::vector<std::string> addresses;  // Of Sentinels, with their own login if they have one.
  std::string set;
  // For the set's servers, which use TLS if the first Sentinel does.
  std::string user;
  std::string password;
  int database = 0;
};

// Keys that live in a second store as well as in Redis. Only for a fixed list of shards, in the
// storage arrangement.
struct MirrorOptions {
  std::shared_ptr<SecondStore> store;
  std::vector<std::string> prefixes;  // Of the mirrored keys. "" mirrors all.
  // How often to look for writes that Redis missed, and how fast to repair them.
  std::chrono::milliseconds resync_interval{250};
  int resync_keys_per_second = 2000;
};

struct StoreOptions {
  // Give one of these three. The last two are followed as they change.
  std::vector<ShardAddresses> shards;
  std::vector<std::string> cluster;  // Any nodes of a Redis Cluster. The first's login is for all.
  SentinelOptions sentinel;
  Arrangement arrangement = Arrangement::storage;

  // How long a call may take in all, holding, retries and the fallback included.
  std::chrono::microseconds deadline = std::chrono::milliseconds{250};
  // How long one attempt waits for Redis. By default a call with a fallback gives Redis 60% of the
  // time that it has left, and any other call gives it all.
  std::optional<std::chrono::microseconds> attempt_timeout;

  int connections = 16;  // At most, to each server.
  TlsFiles tls;          // For rediss:// addresses. Each new connection takes up renewed files.
  // For a password that rotates, in place of the servers' own. Each new connection calls it, from
  // any thread, so it must be quick. A final newline is dropped.
  std::function<std::string()> password;

  // Answers get() when Redis cannot and, in the cache arrangements, on a miss. It returns by the
  // deadline, with nothing if there is no such key, and throws on failure.
  std::function<std::optional<std::string>(std::string_view key, Deadline)> origin;
  // In the cache arrangements, how long a value lives after it is set or loaded.
  std::chrono::milliseconds cache_ttl = std::chrono::minutes{5};
  // How many reads the origin, the second store and calls' own fallbacks serve at once, together.
  int fallback_budget = 32;

  MirrorOptions mirror;
  GateOptions gate;
};

}  // namespace precog
