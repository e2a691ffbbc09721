#include "client/cache/cache.h"

#include <algorithm>
#include <ranges>

#include "client/store/read_through.h"
#include "client/store/scatter_gather.h"
#include "common/text.h"

namespace precog::client {
namespace {

// The keys of a DEL or an UNLINK, and none of any other command.
Command deleted_keys(Command command) {
  if (command.empty()) return {};
  const std::string name = lower_case(command.front());
  return name == "del" || name == "unlink" ? command.subspan(1) : Command{};
}

CallOptions started_at(CallOptions options, Instant began) {
  options.started = began;
  return options;
}

}  // namespace

Cache::Cache(const StoreOptions& options, RedisStore& redis)
    : options_{options},
      redis_{redis},
      ttl_{std::to_string(options.cache_ttl.count())},
      invalidator_{options, redis} {
  if (!is_replicated()) return;
  redis.set_write_check([](Command, const CommandTraits&) {
    throw std::invalid_argument{"a replicated cache is written only by set() and del()"};
  });
}

Result Cache::get(std::string_view key, const CallOptions& options) {
  const std::string_view routing_key = options.route_by.value_or(key);
  Fallback fallback = redis_.own_fallback(options);
  if (!fallback && options_.origin) {
    fallback = [&](Instant deadline) { return load(key, routing_key, deadline); };
  }
  if (!is_cache()) return redis_.get(key, options, fallback);

  const routing::CallParameters call = redis_.begin_call(Scope::reads, options);
  const auto table = redis_.registry().snapshot(call.budget);
  const Route& route = table->router.route(routing_key);
  if (invalidator_.is_idle()) return get_from(route, key, call, options, fallback);
  if (const auto usable = without_pending(route, key))
    return get_from(*usable, key, call, options, fallback);
  if (fallback) return with_reason(fallback(call.budget.ends), Reason::resyncing);
  return {.status = Result::Status::no_such_key, .reason = Reason::resyncing, .stale = true};
}

Result Cache::write(std::string_view key, std::optional<std::string_view> value,
                    const CallOptions& options) {
  const routing::CallParameters call =
      redis_.begin_call(value ? Scope::growth : Scope::writes, options);
  const std::array<std::string_view, 5> words{value ? "SET" : "DEL", key, value.value_or(""), "PX",
                                              ttl_};
  const std::size_t words_of_set = is_cache() ? 5 : 3;
  const Command command{words.data(), value ? words_of_set : 2};
  const std::string_view routing_key = options.route_by.value_or(key);
  if (options_.origin) loads_.outdate(key);
  if (!is_cache()) return redis_.run(routing_key, command, call);

  Result result;
  if (is_replicated()) {
    result = write_to_all(command, call, !value);
  } else {
    result = redis_.run(routing_key, command, call);
    note_write(redis_.registry().snapshot()->router.route(routing_key), key, routing_key,
               call.budget.began, !value, result);
  }
  invalidator_.wait_for(key, call.budget.ends);
  return result;
}

Result Cache::call(Command command, const CallOptions& options) {
  if (!is_cache()) return redis_.call(command, options);
  const routing::TimeBudget budget = redis_.begin_call(Scope::writes, options).budget;
  const bool stale = before_command(command, budget);
  Result result = redis_.call(command, started_at(options, budget.began));
  result.stale |= stale && result.answered() && result.source != Result::Source::origin;
  after_command(command, options, budget.began, result);
  for (const auto key : deleted_keys(command)) invalidator_.wait_for(key, budget.ends);
  return result;
}

std::vector<Result> Cache::pipeline(std::span<const std::vector<std::string_view>> commands,
                                    const CallOptions& options) {
  if (!is_cache()) return redis_.pipeline(commands, options);
  const routing::TimeBudget budget = redis_.begin_call(Scope::writes, options).budget;
  std::vector<bool> stale;
  for (const auto& command : commands) stale.push_back(before_command(command, budget));
  std::vector<Result> results = redis_.pipeline(commands, started_at(options, budget.began));
  for (std::size_t index = 0; index < commands.size(); ++index) {
    results[index].stale |= stale[index] && results[index].answered();
    after_command(commands[index], options, budget.began, results[index]);
  }
  for (const auto& command : commands) {
    for (const auto key : deleted_keys(command)) invalidator_.wait_for(key, budget.ends);
  }
  return results;
}

// The route without the servers that have yet to delete the key. Nothing if that leaves none.
std::optional<Route> Cache::without_pending(const Route& route, std::string_view key) const {
  if (!is_replicated()) {
    return invalidator_.is_pending(nullptr, key) ? std::nullopt : std::optional{route};
  }
  std::vector<routing::Node*> instances = route.peers;
  instances.insert(instances.begin(), route.primary);
  std::erase_if(instances, [&](auto* instance) { return invalidator_.is_pending(instance, key); });
  if (instances.empty()) return std::nullopt;
  Route usable = server_of(instances.front()).direct_route();
  usable.peers.assign(instances.begin() + 1, instances.end());
  return usable;
}

Result Cache::get_from(const Route& route, std::string_view key,
                       const routing::CallParameters& call, const CallOptions& options,
                       const Fallback& fallback) {
  const std::string_view routing_key = options.route_by.value_or(key);
  Result result;
  if (is_replicated()) {
    // The store would draw another instance, and a miss must fill the one that was asked.
    const auto words = get_command(key);
    const Command command{words};
    Batch batch{.route = &route,
                .commands = {&command, 1},
                .results = {&result, 1},
                .call = call,
                .fallback = &fallback};
    batch.call.has_external_fallback = static_cast<bool>(fallback);
    BatchRunner{std::move(batch)}.finish();
  } else if (options_.origin) {
    result = redis_.run(routing_key, get_command(key), call, fallback);
  } else {
    result = redis_.get(key, started_at(options, call.budget.began), fallback);
  }
  if (!is_redis_miss(result)) {
    if (result.answered() && result.source != Result::Source::origin &&
        invalidator_.has_dropped_keys(is_replicated() ? nullptr : route.primary)) {
      result.stale = true;
      result.staleness.reset();
    }
    return result;
  }
  if (!options_.origin) return result;

  // A result does not say which peer answered. A fill changes none that has the key.
  std::span<routing::Node* const> to_fill;
  if (result.source == Result::Source::primary && route.primary != nullptr)
    to_fill = result.reason == Reason::none ? std::span{&route.primary, 1} : std::span{route.peers};
  return with_reason(load(key, routing_key, call.budget.ends, to_fill), result.reason);
}

Result Cache::load(std::string_view key, std::string_view routing_key, Instant deadline,
                   std::span<routing::Node* const> to_fill) {
  return loads_.share(key, deadline, [&](const std::atomic<bool>& outdated) {
    Result result = redis_.fallback_budget().run(
        Result::Source::origin, deadline, [&] { return reply_of(options_.origin(key, deadline)); });
    if (result.status != Result::Status::ok) return result;
    // NX, so that it never replaces what somebody has set meanwhile.
    const std::array<std::string_view, 6> set{"SET", key, result.reply.text, "PX", ttl_, "NX"};
    const routing::TimeBudget budget = time_to_fill(deadline);
    for (routing::Node* node : to_fill) {
      if (outdated) break;
      try_once(server_of(node), set, Scope::growth, budget);
      // A delete may have overtaken the fill on another connection.
      if (outdated) invalidator_.add(server_of(node).direct_route(), key, routing_key);
    }
    return result;
  });
}

// One instance is enough for a set, since the others are to lose the key. A delete needs all.
Result Cache::write_to_all(Command command, const routing::CallParameters& call, bool is_delete) {
  using Status = Result::Status;
  const auto table = redis_.registry().snapshot();
  const std::vector<Route>& routes = table->router.routes();
  std::vector<Result> results(routes.size());
  std::vector<Batch> batches;
  for (const auto& [route, result] : std::views::zip(routes, results)) {
    batches.push_back(
        {.route = &route, .commands = {&command, 1}, .results = {&result, 1}, .call = call});
  }
  scatter_gather(std::move(batches));
  for (const auto& [route, result] : std::views::zip(routes, results))
    note_write(route, command[1], {}, call.budget.began, is_delete, result);

  const auto done = std::ranges::find_if(results, &Result::answered);
  const auto failed = std::ranges::find_if_not(results, &Result::answered);
  if (failed == results.end() || (done != results.end() && !is_delete)) return *done;
  if (done != results.end() || std::ranges::contains(results, Status::unknown, &Result::status)) {
    failed->status = Status::unknown;
  }
  return *failed;
}

// A write that the server did not serve becomes a delete. One that it did ends the need for any.
void Cache::note_write(const Route& route, std::string_view key, std::string_view routing_key,
                       Instant began, bool is_delete, Result& result, Delivery delivery) {
  if (result.answered()) {
    invalidator_.cancel(is_replicated() ? route.primary : nullptr, key, began);
  } else if (result.reason == Reason::none) {
    return;  // The error is the command's own, such as NOPERM.
  } else if (!invalidator_.add(route, key, routing_key, delivery)) {
    result.detail = "the old value may stay cached: no room is left to queue its deletion";
  } else if (is_delete) {
    result.status = Result::Status::unknown;
  }
}

// Lets the queued deletes of the command's keys run first, if their server is answering. Returns
// whether the command may still see a value that should have been deleted.
bool Cache::before_command(Command command, const routing::TimeBudget& budget) {
  if (options_.origin) {
    for (const auto key : deleted_keys(command)) loads_.outdate(key);
  }
  bool may_be_stale = invalidator_.has_dropped_keys(nullptr);
  if (invalidator_.is_idle()) return may_be_stale;
  for (const auto word : command | std::views::drop(1)) {
    invalidator_.wait_for(word, budget.at(0.4));
    may_be_stale |= invalidator_.is_pending(nullptr, word);
  }
  return may_be_stale;
}

void Cache::after_command(Command command, const CallOptions& options, Instant began,
                          Result& result) {
  // The key may be a lock and no cached value, so a delete that may have run is not repeated.
  if (result.status == Result::Status::unknown && !options.repeatable) return;
  for (const std::string_view key : deleted_keys(command)) {
    const std::string_view routing_key = options.route_by.value_or(key);
    note_write(redis_.registry().snapshot()->router.route(routing_key), key, routing_key, began,
               true, result,
               options.repeatable ? Delivery::until_confirmed : Delivery::at_most_once);
  }
}

}  // namespace precog::client
