#include "client/mirror/versioned_copy.h"

#include <algorithm>
#include <format>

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

bool is_claim(const Result& result) { return result.reply.type == Reply::Type::string; }

}  // namespace

bool VersionedCopy::covers(std::string_view key) const {
  const auto begins = [&](const std::string& prefix) { return key.starts_with(prefix); };
  return std::ranges::any_of(options_.prefixes, begins) && !key.starts_with(mirror_key_prefix);
}

Result VersionedCopy::write(std::string_view key, const SecondStore::Record& record,
                            const routing::TimeBudget& budget) const {
  if (record.version == 0) return {.status = Result::Status::ok};
  Result first = run_script(key, record, "", budget);
  if (!is_claim(first)) return first;

  SecondStore::Record latest;
  try {
    latest = options_.store->get(key, budget.ends);
  } catch (const std::exception& error) {
    return {.reason = Reason::second_store, .detail = error.what()};
  }
  if (latest.version == 0) return {.status = Result::Status::ok};
  Result second = run_script(key, latest, first.reply.text, budget);
  if (!is_claim(second)) return second;
  return {.reason = Reason::unavailable, .detail = "Redis evicts the key's version at once"};
}

std::string VersionedCopy::clear_pending(std::string_view key, std::int64_t version,
                                         Instant deadline) const try {
  options_.store->settle(key, version, deadline);
  return {};
} catch (const std::exception& error) {
  return error.what();
}

Result VersionedCopy::run_script(std::string_view key, const SecondStore::Record& record,
                                 std::string_view claim, const routing::TimeBudget& budget) const {
  const std::string version_key = std::format("{}v1:{}", mirror_key_prefix, key);
  const std::string version = std::format("{:020}", record.version);
  const std::array<std::string_view, 8> words{
      "EVAL",      apply_script, "2",   key,
      version_key, version,      claim, record.value ? std::string_view{*record.value} : ""};
  return try_once(primary(shard_of(key)), Command{words}.first(record.value ? 8 : 7),
                  record.value ? Scope::growth : Scope::writes, budget);
}

}  // namespace precog::client
