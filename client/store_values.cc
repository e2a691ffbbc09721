#include <algorithm>

#include "client/store/scatter.h"
#include "client/store_impl.h"
#include "common/clock.h"

namespace precog {

using namespace client;

namespace {

using Status = Result::Status;
using Source = Result::Source;

Reply reply_of(std::optional<std::string> value) {
  if (!value) return {};
  return {.type = Reply::Type::string, .text = *std::move(value)};
}

bool is_redis_miss(const Result& result) {
  return result.status == Status::no_such_key &&
         (result.source == Source::primary || result.source == Source::replica);
}

// The caller has its answer already, and should not wait long for it to be kept.
routing::TimeBudget time_to_fill(Instant deadline) {
  const auto now = clock_now();
  return {now, now + (deadline - now) / 4};
}

// What was loaded after Redis had no answer, with the reason for that.
Result after(const Result& from_redis, Result loaded) {
  if (loaded.answered()) loaded.reason = from_redis.reason;
  return loaded;
}

}  // namespace

Result Store::Impl::get(std::string_view key, const CallOptions& options) {
  const RequestOptions terms = terms_of(Scope::reads, options);
  if (mirror_ && mirror_->covers(key)) return get_mirrored(key, terms, options);

  const std::string_view placed_by = options.route_by.value_or(key);
  Rescue rescue = own_fallback(options);
  if (!rescue && options_.origin) {
    rescue = [this, &key](Instant deadline) { return load_from_origin(key, deadline, nullptr); };
  }
  Result result =
      run(placed_by, std::array<std::string_view, 2>{"GET", key}, terms, options, rescue);
  if (!rescue || !is_redis_miss(result)) return result;

  if (options_.origin && options_.arrangement != Arrangement::storage) {
    const Fleet::View layout = fleet_.view();
    const Node* fill =
        result.reason == Reason::none ? layout->router.route(placed_by).primary : nullptr;
    return after(result, load_from_origin(key, terms.budget.ends, fill));
  }
  if (result.source == Source::primary && result.stale) {
    Result rescued = rescue(terms.budget.ends);
    if (rescued.answered()) return rescued;
  }
  return result;
}

Result Store::Impl::get_mirrored(std::string_view key, const RequestOptions& terms,
                                 const CallOptions& options) {
  const Instant deadline = terms.budget.ends;
  bool doubted = mirror_->doubts(key);
  if (doubted) {
    Result loaded = after({.reason = Reason::resyncing}, load_mirrored(key, deadline, false));
    doubted = !loaded.stale;  // Redis cannot be behind on a key that has no record.
    if (doubted && (loaded.answered() || !options.allow_stale || options.max_staleness)) {
      return loaded;
    }
  }
  Result result = run(key, std::array<std::string_view, 2>{"GET", key}, terms, options,
                      [this, &key](Instant by) { return load_mirrored(key, by, false); });
  if (is_redis_miss(result)) {
    Result loaded = after(result, load_mirrored(key, deadline, result.reason == Reason::none));
    loaded.stale &= result.stale;
    return loaded;
  }
  if (doubted && result.source != Source::second_store) {
    result.stale = true;
    result.staleness.reset();
  }
  return result;
}

// Never coalesced: a load already in progress may predate a write that this caller knows of. A key
// with no record is `stale`, because Redis may have had it since before it was mirrored.
Result Store::Impl::load_mirrored(std::string_view key, Instant deadline, bool fill) {
  Mirror::Record record;
  Result result = budget_.spend(Source::second_store, deadline, [&] {
    record = mirror_->read(key, deadline);
    // Within the budget, because it may read the second store again.
    if (fill && record.value) mirror_->apply(key, record, time_to_fill(deadline));
    return reply_of(record.value);
  });
  result.stale = result.answered() && record.version == 0;
  return result;
}

Result Store::Impl::load_from_origin(std::string_view key, Instant deadline, const Node* fill) {
  return loads_.share(key, deadline, [&](const std::atomic<bool>& outdated) {
    Result result = budget_.spend(Source::origin, deadline,
                                  [&] { return reply_of(options_.origin(key, deadline)); });
    if (fill != nullptr && result.status == Status::ok && !outdated) {
      // NX, so that it never replaces what somebody has set meanwhile.
      const std::array<std::string_view, 6> set{"SET", key,        result.reply.text,
                                                "PX",  cache_ttl_, "NX"};
      fill->run(set, {{.scope = Scope::growth, .has_fallback = true}, time_to_fill(deadline)});
    }
    return result;
  });
}

Result Store::Impl::write(std::string_view key, std::optional<std::string_view> value,
                          const CallOptions& options) {
  const RequestOptions terms = terms_of(value ? Scope::growth : Scope::writes, options);
  if (mirror_ && mirror_->covers(key)) return mirror_->write(key, value, terms.budget);

  const std::array<std::string_view, 5> words{value ? "SET" : "DEL", key, value.value_or(""), "PX",
                                              cache_ttl_};
  const std::size_t words_of_set = options_.arrangement == Arrangement::storage ? 3 : 5;
  const Command command{words.data(), value ? words_of_set : 2};
  if (options_.origin) loads_.outdate(key);
  if (options_.arrangement == Arrangement::replicated_cache) {
    return write_everywhere(command, terms, !value);
  }
  return run(options.route_by.value_or(key), command, terms, {}, {});
}

// An instance that misses a set only misses the key, but one that misses a delete still serves it.
Result Store::Impl::write_everywhere(Command command, const RequestOptions& terms, bool needs_all) {
  const Fleet::View layout = fleet_.view();
  std::vector<Batch> batches;
  for (const Route& route : layout->router.routes()) batches.push_back({&route, terms, {command}});
  scatter(fleet_, batches, {});
  std::vector<Result> results;
  results.reserve(batches.size());
  for (Batch& batch : batches) results.push_back(std::move(batch.results.front()));
  const auto done = std::ranges::find_if(results, &Result::answered);
  const auto failed = std::ranges::find_if_not(results, &Result::answered);
  if (failed == results.end() || (done != results.end() && !needs_all)) return *done;
  const bool may_have_run =
      done != results.end() || std::ranges::count(results, Status::unknown, &Result::status) > 0;
  if (may_have_run) failed->status = Status::unknown;
  return *failed;
}

}  // namespace precog
