#include <algorithm>
#include <future>

#include "client/require.h"
#include "client/store_impl.h"

namespace precog {

using namespace client;

namespace {

StoreOptions checked(StoreOptions options) {
  require(!options.shards.empty(), "there must be at least one shard");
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

// The commands of a pipeline that go to one shard.
struct Batch {
  const Route* route;
  Terms terms;
  std::vector<Command> commands;
  std::vector<std::size_t> positions;
};

}  // namespace

Store::Impl::Impl(StoreOptions options)
    : options_{checked(std::move(options))},
      cache_ttl_{std::to_string(options_.cache_ttl.count())},
      fleet_{options_},
      budget_{options_.fallback_budget} {
  if (options_.mirror.store) mirror_ = std::make_unique<Mirror>(options_.mirror, fleet_.router());
}

Result Store::Impl::call(Command command, const CallOptions& options) {
  Terms terms = terms_of(Scope::reads, options);
  std::optional<Result> failure;
  const Plan planned = plan(command, options, terms.allowance, failure);
  if (planned.route == nullptr) return *std::move(failure);
  terms.intent.scope = planned.scope;
  terms.blocks = planned.blocks;
  return run(*planned.route, command, terms, options, own_fallback(options));
}

std::vector<Result> Store::Impl::pipeline(std::span<const std::vector<std::string_view>> commands,
                                          const CallOptions& options) {
  require(!options.fallback, "a call's own fallback cannot answer a pipeline");
  const Terms terms = terms_of(Scope::reads, options);
  std::vector<Result> results(commands.size());
  std::vector<Batch> batches;
  std::optional<Result> failure;
  for (std::size_t position = 0; position < commands.size(); ++position) {
    const Plan planned = plan(commands[position], options, terms.allowance, failure);
    if (planned.route == nullptr) {
      std::ranges::fill(results, *failure);
      return results;
    }
    auto batch = fleet_.router().partitioned()
                     ? std::ranges::find(batches, planned.route, &Batch::route)
                     : batches.begin();
    if (batch == batches.end()) batch = batches.insert(batch, {planned.route, terms});
    batch->terms.intent.scope = std::max(batch->terms.intent.scope, planned.scope);
    batch->terms.blocks |= planned.blocks;
    batch->commands.emplace_back(commands[position]);
    batch->positions.push_back(position);
  }

  in_parallel(batches.size(), [&](std::size_t index) {
    const Batch& batch = batches[index];
    if (batches.size() == 1) {
      run_with_failover(*batch.route, batch.commands, batch.terms, options, {}, results);
      return;
    }
    std::vector<Result> answers(batch.commands.size());
    run_with_failover(*batch.route, batch.commands, batch.terms, options, {}, answers);
    for (std::size_t i = 0; i < answers.size(); ++i) {
      results[batch.positions[i]] = std::move(answers[i]);
    }
  });
  return results;
}

Terms Store::Impl::terms_of(Scope scope, const CallOptions& options) const {
  require(options.scope != Scope::connects, "a command's scope is reads, writes or growth");
  const Instant began = options.started ? *options.started : Clock::now();
  // Long enough to stand for no deadline at all, and short enough not to overflow.
  constexpr std::chrono::microseconds longest = std::chrono::years{1};
  return {.intent = {.scope = options.scope.value_or(scope),
                     .sheddable = options.sheddable,
                     .repeatable = options.repeatable},
          .allowance = {began,
                        began + std::min(options.deadline.value_or(options_.deadline), longest)}};
}

// `failure` is what came of fetching the command table, which one call tries at most once.
Store::Impl::Plan Store::Impl::plan(Command command, const CallOptions& options,
                                    const Allowance& allowance, std::optional<Result>& failure) {
  require(!command.empty(), "a command needs a name");
  CommandTraits traits = classifier_.find(command);
  if (!traits.known) {
    if (!classifier_.fetched() && !failure) failure = classifier_.fetch(allowance);
    const bool needs_keys = mirror_ || (fleet_.router().partitioned() && !options.route_by) ||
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
  return {&route_of(command, traits, options), scope, traits.blocks};
}

const Route& Store::Impl::route_of(Command command, const CommandTraits& traits,
                                   const CallOptions& options) const {
  const Router& router = fleet_.router();
  if (options.route_by || !router.partitioned()) return router.route(options.route_by.value_or(""));
  require(!traits.hidden_keys && traits.first_key < traits.end_key,
          "the keys of this command are not known: choose its shard with route_by");
  const Route& route = router.route(command[traits.first_key]);
  for (auto key = traits.first_key + traits.key_step; key < traits.end_key;
       key += traits.key_step) {
    require(&router.route(command[key]) == &route,
            "the keys of this command are on different shards: give them one {tag}");
  }
  return route;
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
  return [this, &options](Deadline deadline) {
    return budget_.spend(Result::Source::origin, deadline,
                         [&] { return options.fallback(deadline); });
  };
}

Result Store::Impl::run(const Route& route, Command command, const Terms& terms,
                        const CallOptions& options, const Rescue& rescue) {
  Result result;
  run_with_failover(route, {&command, 1}, terms, options, rescue, {&result, 1});
  return result;
}

// So that one slow shard cannot spend the time of the others.
void Store::Impl::in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::vector<std::future<void>> others;
  for (std::size_t index = 1; index < count; ++index) {
    others.push_back(std::async(std::launch::async, std::cref(task), index));
  }
  if (count > 0) task(0);
  for (auto& other : others) other.get();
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

const std::string& Store::shard_of(std::string_view key) const {
  return impl_->fleet().router().route(key).name;
}

Gate& Store::gate() { return impl_->fleet().gate(); }

}  // namespace precog
