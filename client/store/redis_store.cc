#include "client/store/redis_store.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "client/store/scatter_gather.h"
#include "common/clock.h"
#include "common/require.h"

namespace precog::client {

RedisStore::RedisStore(const StoreOptions& options)
    : options_{options}, registry_{options}, fallback_budget_{options.fallback_budget} {
  if (options.shards.empty()) topology_.emplace(options, registry_);
}

std::string RedisStore::shard_of(std::string_view key) {
  return registry_.snapshot(begin_call(Scope::reads, {}).budget)->router.route(key).name;
}

Result RedisStore::call(Command command, const CallOptions& options) {
  routing::CallParameters call = begin_call(Scope::reads, options);
  std::optional<Result> fetch_result;
  const auto placement = place(command, options, call.budget, fetch_result);
  if (!placement) return *std::move(fetch_result);
  call.intent.scope = placement->scope;
  return run(placement->key, command, call, own_fallback(options), placement->blocks);
}

std::vector<Result> RedisStore::pipeline(std::span<const std::vector<std::string_view>> commands,
                                         const CallOptions& options) {
  require(!options.fallback, "a call's own fallback cannot answer a pipeline");
  const routing::CallParameters call = begin_call(Scope::reads, options);
  const auto table = registry_.snapshot(call.budget);
  const std::vector<Command> all_commands{std::from_range, commands};
  std::vector<std::string_view> keys(topology_ ? commands.size() : 0);
  std::vector<Result> results(commands.size());
  std::vector<Scope> scopes(commands.size());
  std::vector<Batch> batches;
  std::unordered_map<const Route*, std::size_t> batch_of_route;
  std::optional<Result> fetch_result;
  const bool partitioned = is_partitioned();
  for (std::size_t position = 0; position < commands.size(); ++position) {
    const auto placement = place(all_commands[position], options, call.budget, fetch_result);
    if (!placement) return std::vector(commands.size(), *fetch_result);
    if (topology_) keys[position] = placement->key;
    scopes[position] = placement->scope;
    std::size_t index = 0;
    if (batches.empty() || partitioned) {
      const Route* route = &table->router.route(placement->key);
      index = batch_of_route.try_emplace(route, batches.size()).first->second;
      if (index == batches.size()) {
        batches.push_back({.route = route,
                           .commands = all_commands,
                           .keys = keys,
                           .results = results,
                           .scopes = scopes,
                           .call = call,
                           .topology = topology()});
      }
    }
    Batch& batch = batches[index];
    if (partitioned) batch.indices.push_back(position);
    batch.call.intent.scope = std::max(batch.call.intent.scope, placement->scope);
    batch.blocks |= placement->blocks;
  }
  scatter_gather(std::move(batches));
  return results;
}

routing::CallParameters RedisStore::begin_call(Scope scope, const CallOptions& options) const {
  require(options.scope != Scope::connects, "a command's scope is reads, writes or growth");
  const Instant began = options.started ? to_instant(*options.started) : clock_now();
  return {.intent = {.scope = options.scope.value_or(scope),
                     .sheddable = options.sheddable,
                     .repeatable = options.repeatable},
          .budget = {began,
                     began + std::min(options.deadline.value_or(options_.deadline), longest_wait)},
          .attempt_timeout = options_.attempt_timeout,
          .allow_stale = options.allow_stale,
          .max_staleness = options.max_staleness};
}

Fallback RedisStore::own_fallback(const CallOptions& options) {
  if (!options.fallback) return {};
  return [this, &options](Instant deadline) {
    return fallback_budget_.run(Result::Source::origin, deadline,
                                [&] { return options.fallback(deadline); });
  };
}

Result RedisStore::run(std::string_view key, Command command, routing::CallParameters call,
                       const Fallback& fallback, bool blocks) {
  call.has_external_fallback = static_cast<bool>(fallback);
  const auto table = registry_.snapshot(call.budget);
  Result result;
  BatchRunner{{.route = &table->router.route(key),
               .commands = {&command, 1},
               .keys = {&key, 1},
               .results = {&result, 1},
               .call = call,
               .blocks = blocks,
               .fallback = &fallback,
               .topology = topology()}}
      .finish();
  return result;
}

Result RedisStore::get(std::string_view key, const CallOptions& options, const Fallback& fallback) {
  const routing::CallParameters call = begin_call(Scope::reads, options);
  Result result = run(options.route_by.value_or(key), get_command(key), call, fallback);
  if (fallback && is_redis_miss(result) && result.source == Result::Source::primary &&
      result.stale) {
    if (Result loaded = fallback(call.budget.ends); loaded.answered()) return loaded;
  }
  return result;
}

// Whether it matters which key a command has.
bool RedisStore::is_partitioned() const {
  return is_cluster() ||
         (options_.shards.size() > 1 && options_.arrangement != Arrangement::replicated_cache);
}

// Nothing if that takes the command table, and no server would give it. `fetch_result` then says
// why. It also keeps one call from asking for the table more than once.
std::optional<RedisStore::Placement> RedisStore::place(Command command, const CallOptions& options,
                                                       const routing::TimeBudget& budget,
                                                       std::optional<Result>& fetch_result) {
  require(!command.empty(), "a command needs a name");
  CommandTraits traits = command_table_.find(command);
  if (!traits.known) {
    if (!command_table_.fetched() && !fetch_result) fetch_result = command_table_.fetch(budget);
    const bool needs_table = check_write_ || (is_partitioned() && !options.route_by);
    if (needs_table && !command_table_.fetched()) return std::nullopt;
    traits = command_table_.find(command);
  }
  require(!traits.stateful, "this command would change a connection that other calls share");
  const Scope scope = options.scope.value_or(traits.scope);
  if (scope != Scope::reads && check_write_) check_write_(command, traits);
  return Placement{key_of(command, traits, options), scope, traits.blocks};
}

std::string_view RedisStore::key_of(Command command, const CommandTraits& traits,
                                    const CallOptions& options) {
  if (options.route_by || !is_partitioned()) return options.route_by.value_or("");
  require(!traits.hidden_keys && traits.first_key < traits.end_key,
          "the keys of this command are not known: choose its shard with route_by");
  const std::string_view first = command[traits.first_key];
  for (auto key = traits.first_key + traits.key_step; key < traits.end_key;
       key += traits.key_step) {
    if (is_cluster()) {
      require(key_slot(command[key]) == key_slot(first),
              "the keys of this command are in different slots: give them one {tag}");
    } else {
      const auto table = registry_.snapshot();
      require(&table->router.route(command[key]) == &table->router.route(first),
              "the keys of this command are on different shards: give them one {tag}");
    }
  }
  return first;
}

}  // namespace precog::client
