#include "client/mirror.h"

#include <algorithm>

#include "transport/text.h"

namespace precog::client {
namespace {

using namespace std::chrono_literals;
using Words = std::initializer_list<std::string_view>;

constexpr std::string_view own_prefix = "precog:mirror:";
constexpr std::string_view run_key = "precog:mirror:run";
constexpr int page_size = 256;
constexpr Duration step_timeout = 1s;  // For each call that the background thread makes.

// A copy may be applied for this long after it was taken, and its version is remembered for twice
// as long, both by Redis's clock. So however late an old copy arrives, it either meets the newer
// version or has expired, and no tombstone stays for ever.
constexpr std::chrono::milliseconds copy_lifetime = 5min;

// KEYS: the key, its version. ARGV: version, expiry of the copy, expiry of the version, [value].
// Versions are compared as padded text, because Lua's numbers hold only 53 bits. When a copy cannot
// be applied the old value goes too: a miss is read from the second store, so it is always safe.
constexpr std::string_view apply_script = R"(
local known = redis.call('GET', KEYS[2])
if known and known > ARGV[1] then return 0 end
if redis.call('TIME')[1] * 1000 > tonumber(ARGV[2]) then
  redis.call('DEL', KEYS[1])
  return redis.error_reply('EXPIRED the copy is too old, or the clocks disagree')
end
if not ARGV[4] then redis.call('DEL', KEYS[1]) end
local noted = redis.pcall('SET', KEYS[2], ARGV[1], 'PXAT', ARGV[3])
if noted.err then
  redis.call('DEL', KEYS[1])
  return noted
end
if ARGV[4] then redis.call('SET', KEYS[1], ARGV[4]) end
return 1)";

std::string unix_ms(std::chrono::system_clock::time_point time) {
  return std::to_string(time.time_since_epoch() / 1ms);
}

std::string padded(std::int64_t version) {
  const auto digits = std::to_string(version);
  return std::string(20 - digits.size(), '0') + digits;
}

// The second store has the data, so these calls are never held and give way to any cut.
Result run_optional(const Route& route, Words command, Scope scope, const Allowance& allowance) {
  return route.primary->run(command, {{.scope = scope, .has_fallback = true}, allowance});
}

Allowance step() {
  const auto now = Clock::now();
  return {now, now + step_timeout};
}

std::string_view run_id(std::string_view info) {
  for (const auto line : split(info, '\n')) {
    const auto [field, value] = split_once(trimmed(line), ':');
    if (field == "run_id") return value;
  }
  return {};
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
                     const Allowance& allowance) {
  Copy copy{.record = {.value = std::optional<std::string>{value}},
            .taken_at = std::chrono::system_clock::now()};
  try {
    copy.record.version = options_.store->put(key, value, allowance.ends);
  } catch (const SecondStore::NotRun& error) {
    return {.reason = Reason::second_store, .detail = error.what()};
  } catch (const std::exception& error) {
    note_miss(key, Clock::now());
    return {
        .status = Result::Status::unknown, .reason = Reason::second_store, .detail = error.what()};
  }

  // The write is durable and will be acknowledged, whatever Redis does.
  Result result{.status = Result::Status::ok,
                .source = Result::Source::primary,
                .reply = {.type = Reply::Type::status, .text = "OK"}};
  const Node& primary = *router_.route(key).primary;
  const Result applied = apply(key, copy, primary.share_of({Clock::now(), allowance.ends}));
  if (!applied.answered()) {
    note_miss(key, Clock::now());
    result.source = Result::Source::second_store;
    result.reason = applied.reason == Reason::none ? Reason::unavailable : applied.reason;
    result.detail = applied.reply.is_error() ? applied.reply.text : applied.detail;
    return result;
  }
  try {
    options_.store->settle(key, copy.record.version, allowance.ends);
  } catch (const std::exception& error) {
    result.detail = error.what();  // It stays pending, and is applied again harmlessly.
  }
  return result;
}

Mirror::Copy Mirror::read(std::string_view key, Deadline deadline) const {
  const auto now = std::chrono::system_clock::now();
  return {options_.store->get(key, deadline), now};
}

Result Mirror::apply(std::string_view key, const Copy& copy, const Allowance& allowance) const {
  const Route& route = router_.route(key);
  const auto& [value, version] = copy.record;
  if (version == 0) return {.status = Result::Status::ok};

  const std::string version_key = std::string{own_prefix} + "v1:" + std::string{key};
  const std::array arguments{padded(version), unix_ms(copy.taken_at + copy_lifetime),
                             unix_ms(copy.taken_at + 2 * copy_lifetime)};
  std::vector<std::string_view> command{"EVAL", apply_script, "2", key, version_key};
  command.insert(command.end(), arguments.begin(), arguments.end());
  if (value) command.emplace_back(*value);
  const Scope scope = value ? Scope::growth : Scope::writes;
  return route.primary->run(command, {{.scope = scope, .has_fallback = true}, allowance});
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
  Chance chance{std::random_device{}()};
  do {
    attempt([&] { resync_pending(); });
    for (std::size_t index = 0; index < shards_.size(); ++index) {
      attempt([&] { audit(router_.routes()[index], shards_[index]); });
    }
  } while (rest(chance.between(options_.resync_interval / 2, options_.resync_interval)));
}

void Mirror::resync_pending() {
  const auto began = Clock::now();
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
  const std::string_view run = run_id(info.reply.text);
  if (run.empty()) return;
  const Result noted = run_optional(route, {"GET", run_key}, Scope::reads, step());
  if (!noted.answered()) return;
  const bool unmarked = noted.status == Result::Status::no_such_key;
  if (noted.reply.text != run && !(unmarked && shard.checked_run == run)) {
    // A server that is new to mirroring is checked too, but its readers stay with it meanwhile.
    shard.auditing = !unmarked || !shard.checked_run.empty();
    if (std::exchange(shard.audited_run, run) != run) shard.audit_cursor = "0";
    // It gives way now and then, so that pending writes on other shards are not kept waiting.
    const auto pause_at = Clock::now() + 4 * options_.resync_interval;
    do {
      if (Clock::now() >= pause_at || !audit_page(route, shard)) return;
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
  const auto next_turn = Clock::now() + Duration{1s} / options_.resync_keys_per_second;
  const Copy copy = read(key, step().ends);
  if (!apply(key, copy, step()).answered()) return false;
  options_.store->settle(key, copy.record.version, step().ends);
  return rest(next_turn - Clock::now());
}

// Returns whether to go on.
bool Mirror::rest(Duration duration) {
  std::unique_lock lock{mutex_};
  return !stop_.wait_for(lock, duration, [&] { return stopping_; });
}

}  // namespace precog::client
