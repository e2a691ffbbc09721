#include "client/mirror/mirror.h"

#include <algorithm>

#include "common/clock.h"
#include "redis/info.h"

namespace precog::client {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view own_prefix = "precog:mirror:";
constexpr std::string_view run_key = "precog:mirror:run";
constexpr int page_size = 256;
constexpr Duration step_timeout = 1s;  // For each call that the background thread makes.

// KEYS: the key, its version. ARGV: the record's version, a claim, [the record's value].
//
// A version that is absent may have expired or been evicted, so it does not show that a record is
// the newest. The script then leaves a claim in its place and returns that. Only a record that was
// read after the claim was seen may replace it, and such a record is at least as new as any that
// was applied before. So a late write never wins, whatever Redis forgets. A version that is
// newer than the record's is doubted in the same way, since the second store may have been
// restored.
//
// Versions are compared as padded text, because Lua's numbers hold only 53 bits. A delete, and a
// record that there is no room for, remove the value without proof: a miss is read from the second
// store, so it is always safe.
constexpr std::string_view apply_script = R"(
local known = redis.call('GET', KEYS[2])
local claimed = known and known:sub(1, 1) == '#'
if known and not claimed and known > ARGV[1] then
  if ARGV[2] ~= '' then return 0 end
  known = false
elseif not ARGV[3] then
  redis.call('DEL', KEYS[1])
end
if claimed and known ~= ARGV[2] then return known end
local note = known and ARGV[1] or '#' .. table.concat(redis.call('TIME'), '.')
local noted = redis.pcall('SET', KEYS[2], note, 'EX', 600)
if noted.err then
  redis.call('DEL', KEYS[1])
  return noted
end
if not known then return note end
if ARGV[3] then redis.call('SET', KEYS[1], ARGV[3]) end
return 1)";

std::string padded(std::int64_t version) {
  const auto digits = std::to_string(version);
  return std::string(20 - digits.size(), '0') + digits;
}

// The second store has the data, so these calls are never held and give way to any cut.
Result run_optional(const Route& route, const Words& command, Scope scope,
                    const routing::TimeBudget& budget) {
  return route.primary->run(command, {{.scope = scope, .has_fallback = true}, budget});
}

Result offer(const Route& route, std::string_view key, const SecondStore::Record& record,
             std::string_view claim, const routing::TimeBudget& budget) {
  const std::string version_key = std::string{own_prefix}.append("v1:").append(key);
  const std::string version = padded(record.version);
  Words command{"EVAL", apply_script, "2", key, version_key, version, claim};
  if (record.value) command.emplace_back(*record.value);
  return run_optional(route, command, record.value ? Scope::growth : Scope::writes, budget);
}

routing::TimeBudget step() {
  const auto now = clock_now();
  return {now, now + step_timeout};
}

}  // namespace

Mirror::Mirror(MirrorOptions options, const Router& router)
    : options_{std::move(options)}, router_{router}, shards_(router.routes().size()) {
  for (auto& missed_at : missed_at_) missed_at.store(Instant::min(), std::memory_order_relaxed);
  thread_ = std::thread{[this] { run(); }};
}

Mirror::~Mirror() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  stop_.notify_all();
  thread_.join();
}

bool Mirror::covers(std::string_view key) const {
  const auto begins = [&](const std::string& prefix) { return key.starts_with(prefix); };
  return std::ranges::any_of(options_.prefixes, begins) && !key.starts_with(own_prefix);
}

bool Mirror::doubts(std::string_view key) const {
  const Shard& shard = shards_[index_of(key)];
  return shard.auditing || missed_at_[bucket_of(key)].load() > shard.repaired_until.load();
}

Result Mirror::write(std::string_view key, std::optional<std::string_view> value,
                     const routing::TimeBudget& budget) {
  Record record{.value = std::optional<std::string>{value}};
  try {
    record.version = options_.store->put(key, value, budget.ends);
  } catch (const SecondStore::NotRun& error) {
    return {.reason = Reason::second_store, .detail = error.what()};
  } catch (const std::exception& error) {
    note_miss(key, clock_now());
    return {
        .status = Result::Status::unknown, .reason = Reason::second_store, .detail = error.what()};
  }

  // The write is durable and will be acknowledged, whatever Redis does.
  Result result{.status = Result::Status::ok,
                .source = Result::Source::primary,
                .reply = {.type = Reply::Type::status, .text = "OK"}};
  const Node& primary = *router_.route(key).primary;
  const Result applied = apply(key, record, primary.share_of({clock_now(), budget.ends}));
  if (!applied.answered()) {
    note_miss(key, clock_now());
    result.source = Result::Source::second_store;
    result.reason = applied.reason == Reason::none ? Reason::unavailable : applied.reason;
    result.detail = applied.reply.is_error() ? applied.reply.text : applied.detail;
    return result;
  }
  result.detail = settle(key, record.version, budget.ends);
  return result;
}

Mirror::Record Mirror::read(std::string_view key, Instant deadline) const {
  return options_.store->get(key, deadline);
}

Result Mirror::apply(std::string_view key, const Record& record,
                     const routing::TimeBudget& budget) const {
  if (record.version == 0) return {.status = Result::Status::ok};
  const auto is_claim = [](const Result& result) {
    return result.reply.type == Reply::Type::string;
  };
  const Route& route = router_.route(key);
  Result first = offer(route, key, record, "", budget);
  if (!is_claim(first)) return first;

  Record latest;
  try {
    latest = read(key, budget.ends);
  } catch (const std::exception& error) {
    return {.reason = Reason::second_store, .detail = error.what()};
  }
  if (latest.version == 0) return {.status = Result::Status::ok};
  Result second = offer(route, key, latest, first.reply.text, budget);
  if (!is_claim(second)) return second;
  return {.reason = Reason::unavailable, .detail = "Redis evicts the key's version at once"};
}

std::size_t Mirror::index_of(std::string_view key) const {
  return &router_.route(key) - router_.routes().data();
}

std::size_t Mirror::bucket_of(std::string_view key) const {
  return std::hash<std::string_view>{}(key) % missed_at_.size();
}

void Mirror::note_miss(std::string_view key, Instant when) {
  auto& latest = missed_at_[bucket_of(key)];
  for (Instant seen = latest; seen < when && !latest.compare_exchange_weak(seen, when);) {
  }
}

void Mirror::run() {
  const auto attempt = [](const auto& task) {
    try {
      task();
    } catch (const std::exception&) {
      return;  // The second store is away. What is pending stays so, and doubts stay too.
    }
  };
  Random random{std::random_device{}()};
  do {
    attempt([&] { resync_pending(); });
    for (std::size_t index = 0; index < shards_.size() && rest({}); ++index) {
      attempt([&] { audit(router_.routes()[index], shards_[index]); });
    }
  } while (rest(random.between(options_.resync_interval / 2, options_.resync_interval)));
}

void Mirror::resync_pending() {
  const auto began = clock_now();
  std::vector<bool> behind(shards_.size());
  for (std::string from;;) {
    const auto keys = options_.store->pending(from, page_size, step().ends);
    // Doubted first, so that readers here need not wait for a key's turn.
    for (const auto& key : keys) note_miss(key, began);
    for (const auto& key : keys) {
      if (covers(key) && !behind[index_of(key)] && !repair(key)) behind[index_of(key)] = true;
    }
    if (std::ssize(keys) < page_size) break;
    from = keys.back() + '\0';
    if (!rest(1ms)) return;
  }
  for (std::size_t index = 0; index < shards_.size(); ++index) {
    if (!behind[index]) shards_[index].repaired_until = began;
  }
}

// A server that restarts from a snapshot, or a promoted replica, may lack writes that were settled.
// It gives itself away by holding another run's id, or none if its data predates the mirror.
void Mirror::audit(const Route& route, Shard& shard) {
  const Result info = run_optional(route, {"INFO", "server"}, Scope::reads, step());
  const std::string_view run = info_field(info.reply.text, "run_id");
  if (run.empty()) return;
  const Result noted = run_optional(route, {"GET", run_key}, Scope::reads, step());
  if (!noted.answered()) return;
  const bool unmarked = noted.status == Result::Status::no_such_key;
  if (noted.reply.text != run && !(unmarked && shard.checked_run == run)) {
    // A server that is new to mirroring is checked too, but its readers stay with it meanwhile.
    shard.auditing = !unmarked || !shard.checked_run.empty();
    if (std::exchange(shard.audited_run, run) != run) shard.audit_cursor = "0";
    // It gives way now and then, so that pending writes on other shards are not kept waiting.
    const auto pause_at = clock_now() + 4 * options_.resync_interval;
    do {
      if (clock_now() >= pause_at || !audit_page(route, shard)) return;
    } while (shard.audit_cursor != "0");
  }
  shard.auditing = false;
  shard.checked_run = run;
  if (noted.reply.text != run) run_optional(route, {"SET", run_key, run}, Scope::writes, step());
}

bool Mirror::audit_page(const Route& route, Shard& shard) {
  const Result page =
      run_optional(route, {"SCAN", shard.audit_cursor, "COUNT", std::to_string(page_size)},
                   Scope::reads, step());
  if (page.reply.elements.size() != 2) return false;
  for (const Reply& key : page.reply.elements[1].elements) {
    if (covers(key.text) && !repair(key.text)) return false;
  }
  shard.audit_cursor = page.reply.elements[0].text;
  return rest(1ms);
}

// Takes at least one key's share of a second.
bool Mirror::repair(std::string_view key) {
  const auto next_turn = clock_now() + Duration{1s} / options_.resync_keys_per_second;
  const Record record = read(key, step().ends);
  if (!apply(key, record, step()).answered()) return false;
  // A second store that takes no writes, as on a full disk, leaves the key pending. The keys after
  // it must still be repaired.
  settle(key, record.version, step().ends);
  return rest(next_turn - clock_now());
}

// Returns why it failed, if it did. The key then stays pending, and is applied again harmlessly.
std::string Mirror::settle(std::string_view key, std::int64_t version, Instant deadline) const try {
  options_.store->settle(key, version, deadline);
  return {};
} catch (const std::exception& error) {
  return error.what();
}

// Returns whether to go on.
bool Mirror::rest(Duration duration) {
  std::unique_lock lock{mutex_};
  return !stop_.wait_for(lock, duration, [&] { return stopping_; });
}

}  // namespace precog::client
