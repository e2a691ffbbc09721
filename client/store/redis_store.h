#pragma once

#include <precog/store_types.h>

#include "client/store/batch_runner.h"
#include "client/store/command_table_cache.h"
#include "client/store/fallback_budget.h"
#include "client/store/topology_follower.h"

namespace precog::client {

// Long enough to stand for no limit at all, and short enough not to overflow.
inline constexpr Duration longest_wait = std::chrono::years{1};

// The part of a Store that talks to Redis: it sends each command to its shard. It knows nothing of
// origins or second stores, which the cache and the mirror add on top. Thread-safe.
class RedisStore {
 public:
  // Throws std::invalid_argument for a write that must not bypass the layer above.
  using WriteCheck = std::function<void(Command, const CommandTraits&)>;

  // `options` must be valid, and outlive this.
  explicit RedisStore(const StoreOptions& options);
  // Call it before the first command.
  void set_write_check(WriteCheck check) { check_write_ = std::move(check); }

  ServerRegistry& registry() { return registry_; }
  FallbackBudget& fallback_budget() { return fallback_budget_; }

  // As in Store.
  std::string shard_of(std::string_view key);
  Result call(Command command, const CallOptions& options);
  std::vector<Result> pipeline(std::span<const std::vector<std::string_view>> commands,
                               const CallOptions& options);

  // The call's time starts to run here. `scope` holds unless the options give another.
  routing::CallParameters begin_call(Scope scope, const CallOptions& options) const;
  // The fallback in `options`, within the budget; empty if they have none.
  Fallback own_fallback(const CallOptions& options);
  // Runs a command on the shard of `key`.
  Result run(std::string_view key, Command command, routing::CallParameters call,
             const Fallback& fallback = {}, bool blocks = false);
  // GET. A miss on a server that has lost its data proves nothing, so it goes to the fallback.
  Result get(std::string_view key, const CallOptions& options, const Fallback& fallback);

 private:
  // Where a command goes and what it does.
  struct Placement {
    std::string_view key;
    Scope scope = Scope::reads;
    bool blocks = false;
  };

  bool is_cluster() const { return !options_.cluster.empty(); }
  bool is_partitioned() const;
  TopologyFollower* topology() { return topology_ ? &*topology_ : nullptr; }
  std::optional<Placement> place(Command command, const CallOptions& options,
                                 const routing::TimeBudget& budget,
                                 std::optional<Result>& fetch_result);
  std::string_view key_of(Command command, const CommandTraits& traits, const CallOptions& options);

  const StoreOptions& options_;
  WriteCheck check_write_;
  ServerRegistry registry_;
  std::optional<TopologyFollower> topology_;
  CommandTableCache command_table_{registry_};
  FallbackBudget fallback_budget_;
};

inline std::array<std::string_view, 2> get_command(std::string_view key) { return {"GET", key}; }

// Whether Redis itself, and no fallback, said that there is no such key.
inline bool is_redis_miss(const Result& result) {
  return result.status == Result::Status::no_such_key &&
         (result.source == Result::Source::primary || result.source == Result::Source::replica);
}

}  // namespace precog::client
