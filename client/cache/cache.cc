#include "client/cache/cache.h"

#include <algorithm>

#include "client/store/read_through.h"
#include "client/store/scatter_gather.h"

namespace precog::client {

Cache::Cache(const StoreOptions& options, RedisStore& redis)
    : options_{options}, redis_{redis}, ttl_{std::to_string(options.cache_ttl.count())} {
  if (options.arrangement != Arrangement::replicated_cache) return;
  redis.set_write_check([](Command, const CommandTraits&) {
    throw std::invalid_argument{"a replicated cache is written only by set() and del()"};
  });
}

Result Cache::get(std::string_view key, const CallOptions& options) {
  Fallback fallback = redis_.own_fallback(options);
  if (!fallback && options_.origin) {
    fallback = [this, &key](Instant deadline) { return load(key, deadline, nullptr); };
  }
  if (!options_.origin || options_.arrangement == Arrangement::storage) {
    return redis_.get(key, options, fallback);
  }

  const routing::CallParameters call = redis_.begin_call(Scope::reads, options);
  const std::string_view routing_key = options.route_by.value_or(key);
  Result result = redis_.run(routing_key, get_command(key), call, fallback);
  if (!is_redis_miss(result)) return result;
  const auto table = redis_.registry().snapshot();
  routing::Node* primary =
      result.reason == Reason::none ? table->router.route(routing_key).primary : nullptr;
  return with_reason(
      load(key, call.budget.ends, primary != nullptr ? &server_of(primary) : nullptr),
      result.reason);
}

Result Cache::write(std::string_view key, std::optional<std::string_view> value,
                    const CallOptions& options) {
  const routing::CallParameters call =
      redis_.begin_call(value ? Scope::growth : Scope::writes, options);
  const std::array<std::string_view, 5> words{value ? "SET" : "DEL", key, value.value_or(""), "PX",
                                              ttl_};
  const std::size_t words_of_set = options_.arrangement == Arrangement::storage ? 3 : 5;
  const Command command{words.data(), value ? words_of_set : 2};
  if (options_.origin) loads_.outdate(key);
  if (options_.arrangement == Arrangement::replicated_cache)
    return write_to_all(command, call, !value);
  return redis_.run(options.route_by.value_or(key), command, call);
}

Result Cache::load(std::string_view key, Instant deadline, Server* to_fill) {
  return loads_.share(key, deadline, [&](const std::atomic<bool>& outdated) {
    Result result = redis_.fallback_budget().run(
        Result::Source::origin, deadline, [&] { return reply_of(options_.origin(key, deadline)); });
    if (to_fill != nullptr && result.status == Result::Status::ok && !outdated) {
      // NX, so that it never replaces what somebody has set meanwhile.
      const std::array<std::string_view, 6> set{"SET", key, result.reply.text, "PX", ttl_, "NX"};
      try_once(*to_fill, set, Scope::growth, time_to_fill(deadline));
    }
    return result;
  });
}

// An instance that misses a set only lacks the key, but one that misses a delete still serves it.
// So a delete `needs_all` of them.
Result Cache::write_to_all(Command command, const routing::CallParameters& call, bool needs_all) {
  using Status = Result::Status;
  const auto table = redis_.registry().snapshot();
  std::vector<Result> results(table->router.routes().size());
  std::vector<Batch> batches;
  for (const Route& route : table->router.routes()) {
    batches.push_back({.route = &route,
                       .commands = {&command, 1},
                       .results = {&results[batches.size()], 1},
                       .call = call});
  }
  scatter_gather(std::move(batches));
  const auto done = std::ranges::find_if(results, &Result::answered);
  const auto failed = std::ranges::find_if_not(results, &Result::answered);
  if (failed == results.end() || (done != results.end() && !needs_all)) return *done;
  if (done != results.end() || std::ranges::contains(results, Status::unknown, &Result::status)) {
    failed->status = Status::unknown;
  }
  return *failed;
}

}  // namespace precog::client
