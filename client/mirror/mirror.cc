#include "client/mirror/mirror.h"

#include <algorithm>
#include <utility>

#include "client/store/read_through.h"
#include "common/require.h"
#include "common/stoppable_sleep.h"

namespace precog::client {
namespace {

constexpr Duration first_check_patience = 250ms;

// For a step of a call that must leave time for the next.
routing::TimeBudget half_of_time_left(Instant deadline) {
  const Instant now = clock_now();
  return {now, now + (deadline - now) / 2};
}

}  // namespace

Mirror::Mirror(const MirrorOptions& options, RedisStore& redis)
    : options_{options},
      redis_{redis},
      copy_{options, redis.registry().snapshot()->router},
      pending_{options},
      first_check_due_{clock_now() + first_check_patience} {
  redis.set_write_check(std::bind_front(&Mirror::refuse_direct_write, this));
  while (checkers_.size() < copy_.shard_count())
    checkers_.emplace_back(options, copy_, checkers_.size());
  thread_ = std::jthread{std::bind_front(&Mirror::keep_in_step, this)};
}

Result Mirror::get(std::string_view key, const CallOptions& options) {
  using Answer = PendingKeys::Answer;
  const routing::CallParameters call = redis_.begin_call(Scope::reads, options);
  const Answer pending = pending_.look_up(key, call.budget.at(0.4));
  if (pending != Answer::pending) return read_copy(key, call, pending == Answer::unknown);

  Result loaded = with_reason(load(key, call.budget.ends, false), Reason::resyncing);
  if (loaded.stale) return read_copy(key, call, false);  // No write of the key has committed.
  if (loaded.answered() || !options.allow_stale || options.max_staleness) return loaded;
  return read_copy(key, call, true);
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
    pending_.add(key);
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
  hide_old_copy(key, left.began, deadline);
  result.source = Result::Source::second_store;
  result.reason = copied.reason == Reason::none ? Reason::unavailable : copied.reason;
  result.detail = copied.reply.is_error() ? copied.reply.text : copied.detail;
  return result;
}

// Reads Redis, and the second store if Redis fails, lacks the key or may have lost writes.
Result Mirror::read_copy(std::string_view key, const routing::CallParameters& call,
                         bool may_be_behind) {
  using Source = Result::Source;
  const Instant deadline = call.budget.ends;
  RestartChecker& checker = checkers_[copy_.shard_of(key)];
  const RestartChecker::Token token = checker.token();
  Result result = redis_.run(key, get_command(key), call,
                             [this, &key](Instant by) { return load(key, by, false); });
  if (result.source == Source::second_store || !result.answered()) return result;

  const bool from_replica = result.source == Source::replica;
  bool is_checked = from_replica ? !checker.is_known_unchecked() : checker.vouches_for(token);
  if (!is_checked && !from_replica && !is_redis_miss(result)) {
    first_checked_.wait_until(std::min(first_check_due_, half_of_time_left(deadline).ends));
    if (auto again = checker.read_if_checked(key, half_of_time_left(deadline))) {
      result = *std::move(again);
      is_checked = true;
    }
  }
  if (is_redis_miss(result)) {
    Result loaded = with_reason(load(key, deadline, result.reason == Reason::none), result.reason);
    loaded.stale &= result.stale;
    return loaded;
  }

  // A replica's staleness is measured against its primary, so it is no bound if that is behind.
  const bool needs_bound = from_replica && call.max_staleness;
  if (!is_checked || (may_be_behind && needs_bound)) {
    const Instant by = needs_bound ? deadline : half_of_time_left(deadline).ends;
    Result loaded = with_reason(load(key, by, false), Reason::resyncing);
    if (loaded.answered() ? !loaded.stale : needs_bound) return loaded;
    may_be_behind = !loaded.answered();  // Redis cannot be behind on a key that has no record.
  }
  if (may_be_behind) {
    result.stale = true;
    result.staleness.reset();
  }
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

// Returns once no process can take Redis's copy for fresh. That may be after the deadline: the
// write has committed, so to give up would only hide that from its caller.
void Mirror::hide_old_copy(std::string_view key, Instant committed_at, Instant deadline) {
  pending_.add(key);
  const Instant known_at = committed_at + PendingKeys::writer_delay;
  // A server that is short of memory still takes a delete.
  const routing::TimeBudget budget{clock_now(), std::min(known_at, deadline)};
  if (budget.began < budget.ends && copy_.remove(key, budget).answered()) return;
  std::this_thread::sleep_until(known_at);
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
      return;  // The second store is away. The work waits for the next round.
    }
  };
  Repairer repairer{options_, copy_, stop};
  const Duration interval = options_.resync_interval;
  Random random{std::random_device{}()};
  bool is_first = true;
  do {
    std::optional<std::int64_t> checkpoint;  // One serves all shards.
    for (RestartChecker& checker : checkers_) {
      attempt([&] {
        // A long check pauses now and then, so that pending writes are not kept waiting.
        if (!checker.check(repairer, 4 * interval)) return;
        if (!checkpoint)
          checkpoint = options_.store->checkpoint(background_budget().ends).value_or(0);
        checker.save_checkpoint(*checkpoint);
      });
    }
    if (std::exchange(is_first, false)) first_check_.set_value();
    attempt([&] { repairer.repair_pending(); });
  } while (sleep_unless_stopped(stop, random.between(interval / 2, interval)));
}

}  // namespace precog::client
