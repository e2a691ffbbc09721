#include "client/mirror/restart_checker.h"

#include <algorithm>
#include <limits>
#include <random>
#include <ranges>
#include <set>

#include "client/store/batch_runner.h"
#include "common/clock.h"
#include "common/text.h"
#include "redis/info.h"

namespace precog::client {
namespace {

using Phase = CheckState::Phase;

constexpr std::string_view run_key = "precog:mirror:run";
// The process that checks saves its state this often, and is replaced after this long a silence.
constexpr Duration heartbeat_interval = 500ms;
constexpr Duration takeover_after = 3s;

// KEYS: the state, the run. ARGV: the run id, the expected state, the new state, [finished].
// A server that has restarted again refuses it. The DEL lets a full server take the SETs, because
// Redis does not stop a script that has begun to write.
constexpr std::string_view save_script = R"(
if not redis.call('INFO', 'server'):find(ARGV[1], 1, true) then return 0 end
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[2] then return 0 end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[3])
if ARGV[4] then redis.call('SET', KEYS[2], ARGV[1]) end
return 1)";

// Mirrors with other prefixes may share the server, and have versions of their own.
std::string state_key_for(const MirrorOptions& options) {
  std::string key = std::string{mirror_key_prefix} + "check";
  for (const std::string& prefix : std::set{std::from_range, options.prefixes}) key += ':' + prefix;
  return key;
}

}  // namespace

RestartChecker::RestartChecker(const MirrorOptions& options, const VersionedCopy& copy,
                               std::size_t shard)
    : options_{options}, copy_{copy}, shard_{shard}, state_key_{state_key_for(options)} {}

bool RestartChecker::vouches_for(Token token) const {
  return token == copy_.primary(shard_).pool().connections_made();
}

std::optional<Result> RestartChecker::read_if_checked(std::string_view key,
                                                      const routing::TimeBudget& budget) {
  auto seen = observe(budget, key);
  if (!seen || !seen->is_checked) return std::nullopt;
  return std::move(seen->read);
}

bool RestartChecker::check(Repairer& repairer, Duration time_slice) {
  const auto seen = observe(background_budget());
  if (!seen) return false;
  run_ = seen->run;
  const bool changed_elsewhere = seen->state != stored_;
  if (changed_elsewhere) {
    stored_ = seen->state;
    stored_since_ = clock_now();
    saved_here_ = false;
  }
  if (seen->is_checked) return !changed_elsewhere;

  CheckState state = CheckState::parse(stored_);
  if (state.run != run_) {
    state = first_state(state.checkpoint);
    saved_here_ = false;
  } else if (!saved_here_ && clock_now() - stored_since_ < takeover_after) {
    return false;
  }
  const Instant pause_at = clock_now() + time_slice;
  do {
    const bool went_on = state.phase == Phase::changes ? check_changes(repairer, state)
                                                       : check_scanned_keys(repairer, state);
    if (!went_on || !save(state)) return false;
  } while (state.phase != Phase::done && clock_now() < pause_at && repairer.pause());
  observe(background_budget());  // So that readers learn at once of a check that has ended.
  return false;
}

void RestartChecker::save_checkpoint(std::int64_t checkpoint) {
  const CheckState state{.run = run_, .checkpoint = checkpoint, .phase = Phase::done};
  if (state.text() != stored_) save(state);
}

std::optional<RestartChecker::Observation> RestartChecker::observe(
    const routing::TimeBudget& budget, std::optional<std::string_view> key) {
  const Token connections = copy_.primary(shard_).pool().connections_made();
  std::vector<std::vector<std::string_view>> commands{
      {"INFO", "server"}, {"GET", state_key_}, {"GET", run_key}, {"INFO", "replication"}};
  if (key) commands.push_back({"GET", *key});
  std::vector<Result> results = copy_.read_all(shard_, commands, budget);
  Observation seen{.run = std::string{info_field(results[0].reply.text, "run_id")},
                   .state = results[1].reply.text};
  if (seen.run.empty() || !std::ranges::all_of(results, &Result::answered)) return std::nullopt;
  // When an address moves, old connections stay with the old primary. It cannot vouch for the
  // server that newer connections reach.
  if (info_field(results[3].reply.text, "role") == "slave") return std::nullopt;

  const CheckState state = CheckState::parse(seen.state);
  const std::lock_guard lock{mutex_};
  // The state may have been evicted or flushed, which loses no write.
  seen.is_checked = seen.state.empty()
                        ? results[2].reply.text == seen.run || checked_run_ == seen.run
                        : state.run == seen.run && state.phase == Phase::done;
  if (seen.is_checked) checked_run_ = seen.run;
  token_ = seen.is_checked ? connections : unchecked;
  seen.read = std::move(results.back());
  return seen;
}

CheckState RestartChecker::first_state(std::int64_t checkpoint) const {
  const auto present = options_.store->checkpoint(background_budget().ends);
  // A checkpoint goes back only if the second store was restored. Any key may then differ.
  if (!present || *present < checkpoint) return {.run = run_, .phase = Phase::scan};
  return {.run = run_,
          .checkpoint = checkpoint,
          .phase = Phase::changes,
          .cursor = std::numeric_limits<std::int64_t>::max()};
}

// These two check one page, and return whether they moved `state` past it.
bool RestartChecker::check_changes(Repairer& repairer, CheckState& state) {
  auto changes = options_.store->changes(state.checkpoint, static_cast<std::int64_t>(state.cursor),
                                         repair_page_size, background_budget().ends);
  const bool is_last = std::ssize(changes) < repair_page_size;
  if (!is_last && state.checkpoint == 0) {
    // The changes would be every record, while such a server is most often empty.
    state = {.run = state.run, .phase = Phase::scan};
    return true;
  }
  const std::int64_t oldest = is_last ? 0 : changes.back().version;
  std::erase_if(changes, [&](const SecondStore::Change& change) {
    return !copy_.covers(change.key) || copy_.shard_of(change.key) != shard_;
  });
  for (const auto& change : copy_.not_applied(shard_, std::move(changes), background_budget())) {
    if (!verify(repairer, change.key, state)) return false;
  }
  state.cursor = oldest;
  if (is_last) state.phase = Phase::done;
  return true;
}

bool RestartChecker::check_scanned_keys(Repairer& repairer, CheckState& state) {
  const std::string cursor = std::to_string(state.cursor);
  const std::string count = std::to_string(repair_page_size);
  const std::array<std::string_view, 4> scan{"SCAN", cursor, "COUNT", count};
  const Result page = try_once(copy_.primary(shard_), scan, Scope::reads, background_budget());
  if (page.reply.elements.size() != 2) return false;
  for (const Reply& key : page.reply.elements[1].elements) {
    if (copy_.covers(key.text) && !verify(repairer, key.text, state)) return false;
  }
  state.cursor = parse_number<std::uint64_t>(page.reply.elements[0].text).value();
  if (state.cursor == 0) state.phase = Phase::done;
  return true;
}

// The first save claims the work, since only one process's can succeed. It comes after a key has
// been checked, so that a process which cannot reach the second store leaves the work to others.
bool RestartChecker::verify(Repairer& repairer, std::string_view key, const CheckState& state) {
  if (!repairer.verify(key)) return false;
  return (saved_here_ && clock_now() - stored_since_ < heartbeat_interval) || save(state);
}

// Returns false if Redis failed, or another process has saved since this one looked.
bool RestartChecker::save(CheckState state) {
  const bool is_done = state.phase == Phase::done;
  state.nonce = is_done ? 0 : std::random_device{}();
  const std::string text = state.text();
  const std::array<std::string_view, 9> words{"EVAL",    save_script, "2",  state_key_, run_key,
                                              state.run, stored_,     text, "finished"};
  const Result saved = try_once(copy_.primary(shard_), Command{words}.first(is_done ? 9 : 8),
                                Scope::writes, background_budget());
  if (saved.reply.integer != 1) return false;
  stored_ = text;
  stored_since_ = clock_now();
  saved_here_ = true;
  return true;
}

}  // namespace precog::client
