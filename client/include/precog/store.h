#pragma once

#include <precog/gate.h>
#include <precog/store_types.h>

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace precog {

// A pooled, sharded Redis client behind a Gate. All members are thread-safe. Trouble with a server
// is a Result, never an exception. std::invalid_argument means a call that could never be right:
// keys on different shards or Cluster slots, a command that would change a pooled connection
// (MULTI, SELECT, SUBSCRIBE), or a write to a mirrored key by anything but set() and del().
class Store {
 public:
  // Waits for no server. Throws std::invalid_argument for a bad address or option, and
  // std::system_error if the process has no thread or descriptor left for following a topology.
  explicit Store(StoreOptions options);
  // Waits up to 2 s for a cache's queued deletes.
  ~Store();

  // The value is in Result::reply.text.
  Result get(std::string_view key, const CallOptions& options = {});
  // In a cache, a write that Redis does not take deletes the key as soon as Redis can.
  Result set(std::string_view key, std::string_view value, const CallOptions& options = {});
  Result del(std::string_view key, const CallOptions& options = {});

  // Any command, such as {"HGET", key, field}.
  Result call(std::span<const std::string_view> command, const CallOptions& options = {});
  Result call(std::initializer_list<std::string_view> command, const CallOptions& options = {}) {
    return call(std::span{command.begin(), command.size()}, options);
  }

  // One round trip for each shard, and one Result for each command. Commands for one shard run in
  // order, but for those that a Cluster redirects, and are admitted together under the widest of
  // their scopes.
  std::vector<Result> pipeline(std::span<const std::vector<std::string_view>> commands,
                               const CallOptions& options = {});

  // The name of the primary that holds `key`; empty while none is known.
  std::string shard_of(std::string_view key) const;

  Gate& gate();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog
