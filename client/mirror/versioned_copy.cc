#include "client/mirror/versioned_copy.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "client/store/batch_runner.h"

namespace precog::client {
namespace {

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

constexpr int most_claims = 3;

bool is_claim(const Result& result) { return result.reply.type == Reply::Type::string; }

std::string version_key_of(std::string_view key) {
  return std::format("{}v1:{}", mirror_key_prefix, key);
}

std::string version_text(std::int64_t version) { return std::format("{:020}", version); }

}  // namespace

bool VersionedCopy::covers(std::string_view key) const {
  const auto begins = [&](const std::string& prefix) { return key.starts_with(prefix); };
  return std::ranges::any_of(options_.prefixes, begins) && !key.starts_with(mirror_key_prefix);
}

Result VersionedCopy::write(std::string_view key, const SecondStore::Record& record,
                            const routing::TimeBudget& budget) const {
  if (record.version == 0) return {.status = Result::Status::ok};
  Result result = run_script(key, record, "", budget);
  // A claim can be lost to another writer, or to the check after a restart.
  for (int claims = 0; is_claim(result); ++claims) {
    if (claims == most_claims)
      return {.reason = Reason::unavailable, .detail = "Redis evicts the key's version at once"};
    SecondStore::Record latest;
    try {
      latest = options_.store->get(key, budget.ends);
    } catch (const std::exception& error) {
      return {.reason = Reason::second_store, .detail = error.what()};
    }
    if (latest.version == 0) return {.status = Result::Status::ok};
    result = run_script(key, latest, result.reply.text, budget);
  }
  return result;
}

std::string VersionedCopy::clear_pending(std::string_view key, std::int64_t version,
                                         Instant deadline) const try {
  options_.store->settle(key, version, deadline);
  return {};
} catch (const std::exception& error) {
  return error.what();
}

Result VersionedCopy::forget_version(std::string_view key,
                                     const routing::TimeBudget& budget) const {
  const std::string version_key = version_key_of(key);
  const std::array<std::string_view, 2> del{"DEL", version_key};
  return try_once(primary(shard_of(key)), del, Scope::writes, budget);
}

Result VersionedCopy::remove(std::string_view key, const routing::TimeBudget& budget) const {
  const std::string version_key = version_key_of(key);
  const std::array<std::string_view, 3> del{"DEL", key, version_key};
  return try_once(primary(shard_of(key)), del, Scope::writes, budget);
}

Result VersionedCopy::read(std::string_view key, const routing::TimeBudget& budget) const {
  const std::array<std::string_view, 2> get{"GET", key};
  return try_once(primary(shard_of(key)), get, Scope::reads, budget);
}

std::vector<Result> VersionedCopy::read_all(std::size_t shard,
                                            std::span<const std::vector<std::string_view>> commands,
                                            const routing::TimeBudget& budget) const {
  const std::vector<Command> batch{std::from_range, commands};
  std::vector<Result> results(batch.size());
  BatchRunner{{.route = &primary(shard).direct_route(),
               .commands = batch,
               .results = results,
               .call = {{.scope = Scope::reads, .has_fallback = true}, budget}}}
      .finish();
  return results;
}

std::vector<SecondStore::Change> VersionedCopy::not_applied(
    std::size_t shard, std::vector<SecondStore::Change> changes,
    const routing::TimeBudget& budget) const {
  if (changes.empty()) return changes;
  const std::vector<std::string> version_keys{
      std::from_range, changes | std::views::transform([](const auto& change) {
                         return version_key_of(change.key);
                       })};
  std::vector<std::vector<std::string_view>> gets;
  gets.reserve(version_keys.size());
  for (const std::string& version_key : version_keys) gets.push_back({"GET", version_key});
  const std::vector<Result> versions = read_all(shard, gets, budget);

  std::vector<SecondStore::Change> left;
  for (const auto& [change, version] : std::views::zip(changes, versions)) {
    if (version.reply.text != version_text(change.version)) left.push_back(std::move(change));
  }
  return left;
}

Result VersionedCopy::run_script(std::string_view key, const SecondStore::Record& record,
                                 std::string_view claim, const routing::TimeBudget& budget) const {
  const std::string version_key = version_key_of(key);
  const std::string version = version_text(record.version);
  const std::array<std::string_view, 8> words{
      "EVAL",      apply_script, "2",   key,
      version_key, version,      claim, record.value ? std::string_view{*record.value} : ""};
  return try_once(primary(shard_of(key)), Command{words}.first(record.value ? 8 : 7),
                  record.value ? Scope::growth : Scope::writes, budget);
}

}  // namespace precog::client
