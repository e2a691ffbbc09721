#include "client/mirror/mirror.h"

#include "client/mirror/restart_checker.h"
#include "client/store/read_through.h"
#include "common/require.h"
#include "common/stoppable_sleep.h"

namespace precog::client {

Mirror::Mirror(const MirrorOptions& options, RedisStore& redis)
    : options_{options},
      redis_{redis},
      copy_{options, redis.registry().snapshot()->router},
      stale_{copy_.shard_count()},
      thread_{[this](const std::stop_token& stop) { keep_in_step(stop); }} {
  redis.set_write_check(std::bind_front(&Mirror::refuse_direct_write, this));
}

Result Mirror::get(std::string_view key, const CallOptions& options) {
  const routing::CallParameters call = redis_.begin_call(Scope::reads, options);
  const Instant deadline = call.budget.ends;
  bool may_be_stale = stale_.may_be_stale(key, copy_.shard_of(key));
  if (may_be_stale) {
    Result loaded = with_reason(load(key, deadline, false), Reason::resyncing);
    may_be_stale = !loaded.stale;  // Redis cannot be behind on a key that has no record.
    if (may_be_stale && (loaded.answered() || !options.allow_stale || options.max_staleness))
      return loaded;
  }
  Result result = redis_.run(key, get_command(key), call,
                             [this, &key](Instant by) { return load(key, by, false); });
  if (is_redis_miss(result)) {
    Result loaded = with_reason(load(key, deadline, result.reason == Reason::none), result.reason);
    loaded.stale &= result.stale;
    return loaded;
  }
  if (may_be_stale && result.source != Result::Source::second_store) {
    result.stale = true;
    result.staleness.reset();
  }
  return result;
}

Result Mirror::write(std::string_view key, std::optional<std::string_view> value,
                     const CallOptions& options) {
  const Instant deadline = redis_.begin_call(Scope::writes, options).budget.ends;
  SecondStore::Record record{.value = std::optional<std::string>{value}};
  try {
    record.version = options_.store->put(key, value, deadline);
  } catch (const SecondStore::NotRun& error) {
    return {.reason = Reason::second_store, .detail = error.what()};
  } catch (const std::exception& error) {
    stale_.note_missed_write(key, clock_now());
    return {
        .status = Result::Status::unknown, .reason = Reason::second_store, .detail = error.what()};
  }

  // The write is durable and will be acknowledged, whatever Redis does.
  Result result{.status = Result::Status::ok,
                .source = Result::Source::primary,
                .reply = {.type = Reply::Type::status, .text = "OK"}};
  const routing::TimeBudget left{clock_now(), deadline};
  const auto attempt_timeout = copy_.primary(copy_.shard_of(key)).attempt_timeout();
  const Result copied = copy_.write(key, record, left.before_fallback(left.began, attempt_timeout));
  if (copied.answered()) {
    result.detail = copy_.clear_pending(key, record.version, deadline);
    return result;
  }
  stale_.note_missed_write(key, clock_now());
  result.source = Result::Source::second_store;
  result.reason = copied.reason == Reason::none ? Reason::unavailable : copied.reason;
  result.detail = copied.reply.is_error() ? copied.reply.text : copied.detail;
  return result;
}

// Loads are never shared, because one in progress may predate a write that this caller knows of. A
// key with no record is `stale`, because Redis may have had it since before it was mirrored.
Result Mirror::load(std::string_view key, Instant deadline, bool fill) {
  SecondStore::Record record;
  Result result = redis_.fallback_budget().run(Result::Source::second_store, deadline, [&] {
    record = options_.store->get(key, deadline);
    // This stays within the budget, because it may read the second store again.
    if (fill && record.value) copy_.write(key, record, time_to_fill(deadline));
    return reply_of(record.value);
  });
  result.stale = result.answered() && record.version == 0;
  return result;
}

void Mirror::refuse_direct_write(Command command, const CommandTraits& traits) const {
  for (std::size_t word = 1; word < command.size(); ++word) {
    const bool is_key = word >= traits.first_key && word < traits.end_key &&
                        (word - traits.first_key) % traits.key_step == 0;
    require(!(is_key || traits.hidden_keys) || !covers(command[word]),
            "a mirrored key is written only by set() and del()");
  }
}

void Mirror::keep_in_step(const std::stop_token& stop) {
  const auto attempt = [&](const auto& task) {
    try {
      if (!stop.stop_requested()) task();
    } catch (const std::exception&) {
      return;  // The second store is away. Pending and stale keys stay so until the next round.
    }
  };
  Repairer repairer{options_, copy_, stale_, stop};
  std::vector<RestartChecker> checkers;
  while (checkers.size() < copy_.shard_count())
    checkers.emplace_back(checkers.size(), copy_, stale_, repairer);
  const Duration interval = options_.resync_interval;
  Random random{std::random_device{}()};
  do {
    attempt([&] { repairer.repair_pending(); });
    // A long scan pauses now and then, so that pending writes on other shards are not kept waiting.
    for (RestartChecker& checker : checkers) attempt([&] { checker.check(4 * interval); });
  } while (sleep_unless_stopped(stop, random.between(interval / 2, interval)));
}

}  // namespace precog::client
