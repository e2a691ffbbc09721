#include <algorithm>
#include <unordered_map>

#include "client/store/pursuit.h"
#include "client/store/scatter.h"
#include "client/store_impl.h"
#include "common/clock.h"
#include "common/require.h"

namespace precog {

using namespace client;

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
  // A write that the old primary takes after the new one was audited would never be repaired.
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
  return options;
}

}  // namespace

Store::Impl::Impl(StoreOptions options)
    : options_{checked(std::move(options))},
      cache_ttl_{std::to_string(options_.cache_ttl.count())},
      fleet_{options_},
      budget_{options_.fallback_budget} {
  // Its shards are fixed, so the router lives as long as the fleet.
  if (options_.mirror.store) {
    mirror_ = std::make_unique<Mirror>(options_.mirror, fleet_.view()->router);
  }
}

std::string Store::Impl::shard_of(std::string_view key) {
  return fleet_.view(terms_of(Scope::reads, {}).budget)->router.route(key).name;
}

Result Store::Impl::call(Command command, const CallOptions& options) {
  RequestOptions terms = terms_of(Scope::reads, options);
  std::optional<Result> failure;
  const Plan planned = plan(command, options, terms.budget, failure);
  if (!planned.key) return *std::move(failure);
  terms.intent.scope = planned.scope;
  terms.blocks = planned.blocks;
  return run(*planned.key, command, terms, options, own_fallback(options));
}

std::vector<Result> Store::Impl::pipeline(std::span<const std::vector<std::string_view>> commands,
                                          const CallOptions& options) {
  require(!options.fallback, "a call's own fallback cannot answer a pipeline");
  const RequestOptions terms = terms_of(Scope::reads, options);
  const Fleet::View layout = fleet_.view(terms.budget);
  std::vector<Batch> batches;
  std::unordered_map<const Route*, std::size_t> batch_of_route;
  std::vector<std::size_t> batch_of_command(commands.size());
  std::optional<Result> failure;
  for (std::size_t position = 0; position < commands.size(); ++position) {
    const Plan planned = plan(commands[position], options, terms.budget, failure);
    if (!planned.key) return std::vector(commands.size(), *failure);
    if (batches.empty() || fleet_.partitioned()) {
      const Route* route = &layout->router.route(*planned.key);
      const auto [known, is_new] = batch_of_route.try_emplace(route, batches.size());
      if (is_new) batches.push_back({route, terms});
      batch_of_command[position] = known->second;
    }
    Batch& batch = batches[batch_of_command[position]];
    batch.terms.intent.scope = std::max(batch.terms.intent.scope, planned.scope);
    batch.terms.blocks |= planned.blocks;
    batch.commands.emplace_back(commands[position]);
    if (fleet_.discovers()) batch.keys.push_back(*planned.key);
  }

  scatter(fleet_, batches, options);
  if (batches.size() == 1) return std::move(batches.front().results);
  std::vector<Result> results;
  results.reserve(commands.size());
  std::vector<std::size_t> taken(batches.size());
  for (const std::size_t batch : batch_of_command) {
    results.push_back(std::move(batches[batch].results[taken[batch]++]));
  }
  return results;
}

RequestOptions Store::Impl::terms_of(Scope scope, const CallOptions& options) const {
  require(options.scope != Scope::connects, "a command's scope is reads, writes or growth");
  const Instant began = options.started ? to_instant(*options.started) : clock_now();
  // Long enough to stand for no deadline at all, and short enough not to overflow.
  constexpr std::chrono::microseconds longest = std::chrono::years{1};
  return {
      .intent = {.scope = options.scope.value_or(scope),
                 .sheddable = options.sheddable,
                 .repeatable = options.repeatable},
      .budget = {began, began + std::min(options.deadline.value_or(options_.deadline), longest)}};
}

// `failure` is what came of fetching the command table, which one call tries at most once.
Store::Impl::Plan Store::Impl::plan(Command command, const CallOptions& options,
                                    const routing::TimeBudget& budget,
                                    std::optional<Result>& failure) {
  require(!command.empty(), "a command needs a name");
  CommandTraits traits = classifier_.find(command);
  if (!traits.known) {
    if (!classifier_.fetched() && !failure) failure = classifier_.fetch(budget);
    const bool needs_keys = mirror_ || (fleet_.partitioned() && !options.route_by) ||
                            options_.arrangement == Arrangement::replicated_cache;
    if (needs_keys && !classifier_.fetched()) return {};
    traits = classifier_.find(command);
  }
  require(!traits.stateful, "this command would change a connection that other calls share");
  const Scope scope = options.scope.value_or(traits.scope);
  if (scope != Scope::reads) {
    require(options_.arrangement != Arrangement::replicated_cache,
            "a replicated cache is written only by set() and del()");
    refuse_if_mirrored(command, traits);
  }
  return {key_of(command, traits, options), scope, traits.blocks};
}

std::string_view Store::Impl::key_of(Command command, const CommandTraits& traits,
                                     const CallOptions& options) {
  if (options.route_by || !fleet_.partitioned()) return options.route_by.value_or("");
  require(!traits.hidden_keys && traits.first_key < traits.end_key,
          "the keys of this command are not known: choose its shard with route_by");
  const std::string_view first = command[traits.first_key];
  for (auto key = traits.first_key + traits.key_step; key < traits.end_key;
       key += traits.key_step) {
    if (fleet_.is_cluster()) {
      require(key_slot(command[key]) == key_slot(first),
              "the keys of this command are in different slots: give them one {tag}");
    } else {
      const Fleet::View layout = fleet_.view();
      require(&layout->router.route(command[key]) == &layout->router.route(first),
              "the keys of this command are on different shards: give them one {tag}");
    }
  }
  return first;
}

void Store::Impl::refuse_if_mirrored(Command command, const CommandTraits& traits) const {
  if (!mirror_) return;
  for (std::size_t word = 1; word < command.size(); ++word) {
    const bool is_key = word >= traits.first_key && word < traits.end_key &&
                        (word - traits.first_key) % traits.key_step == 0;
    require(!(is_key || traits.hidden_keys) || !mirror_->covers(command[word]),
            "a mirrored key is written only by set() and del()");
  }
}

Rescue Store::Impl::own_fallback(const CallOptions& options) {
  if (!options.fallback) return {};
  return [this, &options](Instant deadline) {
    return budget_.spend(Result::Source::origin, deadline,
                         [&] { return options.fallback(deadline); });
  };
}

Result Store::Impl::run(std::string_view key, Command command, const RequestOptions& terms,
                        const CallOptions& options, const Rescue& rescue) {
  Result result;
  const Fleet::View layout = fleet_.view(terms.budget);
  run_and_pursue(fleet_, layout->router.route(key),
                 {{&command, 1}, {&key, 1}, terms, options, rescue}, {&result, 1});
  return result;
}

Store::Store(StoreOptions options) : impl_{std::make_unique<Impl>(std::move(options))} {}

Store::~Store() = default;

Result Store::get(std::string_view key, const CallOptions& options) {
  return impl_->get(key, options);
}

Result Store::set(std::string_view key, std::string_view value, const CallOptions& options) {
  return impl_->write(key, value, options);
}

Result Store::del(std::string_view key, const CallOptions& options) {
  return impl_->write(key, std::nullopt, options);
}

Result Store::call(std::span<const std::string_view> command, const CallOptions& options) {
  return impl_->call(command, options);
}

std::vector<Result> Store::pipeline(std::span<const std::vector<std::string_view>> commands,
                                    const CallOptions& options) {
  return impl_->pipeline(commands, options);
}

std::string Store::shard_of(std::string_view key) const { return impl_->shard_of(key); }

Gate& Store::gate() { return impl_->gate(); }

}  // namespace precog
