#include "agent/serving/verdict_cache.h"

#include <algorithm>
#include <utility>

#include "agent/agent_id.h"
#include "proto/wire.h"

namespace precog::agent {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t few_names = 100;

milliseconds heartbeat_for(const v1::SubscribeRequest& request) {
  if (request.heartbeat_ms() == 0) return 250ms;
  return std::clamp<milliseconds>(milliseconds{request.heartbeat_ms()}, 10ms, 10s);
}

}  // namespace

std::vector<std::string> VerdictCache::post(const Verdict& verdict, Instant now) {
  Entry& entry = entries_[verdict.shard];
  auto names = all_names(verdict);
  for (const auto& former : entry.verdict.aliases()) {
    if (std::ranges::contains(verdict.aliases, former)) continue;
    drop_alias(former, entry);
    names.push_back(former);
  }
  for (const auto& alias : verdict.aliases) {
    auto& holders = holders_by_alias_[alias];
    if (!std::ranges::contains(holders, &entry)) holders.push_back(&entry);
  }
  entry = {to_wire(verdict), now, !verdict.cuts(Scope::reads) || verdict.fraction < 1};
  return names;
}

std::vector<std::string> VerdictCache::remove(const std::string& shard) {
  if (!entries_.contains(shard)) return {};
  auto names = post({.shard = shard}, {});
  entries_.erase(shard);
  return names;
}

const VerdictCache::Entry* VerdictCache::find(const std::string& name) const {
  if (const auto entry = entries_.find(name); entry != entries_.end()) return &entry->second;
  const auto holders = holders_by_alias_.find(name);
  return holders == holders_by_alias_.end() ? nullptr : holders->second.back();
}

void VerdictCache::drop_alias(const std::string& alias, const Entry& holder) {
  auto& holders = holders_by_alias_[alias];
  std::erase(holders, &holder);
  if (holders.empty()) holders_by_alias_.erase(alias);
}

PendingUpdates::PendingUpdates(const v1::SubscribeRequest& request, const VerdictCache& cache)
    : cache_{cache},
      wanted_{request.shards().begin(), request.shards().end()},
      heartbeat_{heartbeat_for(request)} {}

void PendingUpdates::note(const std::vector<std::string>& names) {
  if (needs_snapshot_ || names.empty()) return;
  if (wanted_.empty()) {
    unsent_.insert(names.front());
    // Most of these are shards that have come and gone, so a snapshot is smaller.
    if (unsent_.size() > 2 * cache_.entries().size() + few_names) {
      unsent_.clear();
      needs_snapshot_ = true;
    }
  }
  for (const auto& name : names) {
    if (wanted_.contains(name)) unsent_.insert(name);
  }
}

v1::Update PendingUpdates::take(Instant now) {
  v1::Update update;
  if (std::exchange(needs_snapshot_, false)) {
    update.set_snapshot(true);
    update.set_agent_id(agent_id());
    update.set_heartbeat_ms(heartbeat_.count());
    unsent_.insert(wanted_.begin(), wanted_.end());
    if (wanted_.empty()) {
      for (const auto& [shard, entry] : cache_.entries()) unsent_.insert(unsent_.end(), shard);
    }
  }
  std::unordered_set<const VerdictCache::Entry*> taken;
  for (const auto& name : std::exchange(unsent_, {})) {
    const VerdictCache::Entry* entry = cache_.find(name);
    if (entry == nullptr || (wanted_.empty() && entry->verdict.shard() != name)) {
      update.add_unknown_shards(name);
    }
    // Send the verdict even if the name has become an alias, so that the subscriber is never
    // without one.
    if (entry == nullptr || !taken.insert(entry).second) continue;
    v1::Verdict& verdict = *update.add_verdicts() = entry->verdict;
    // Waiting here must not lengthen a lease.
    const auto waited = std::chrono::floor<milliseconds>(now - entry->posted_at);
    verdict.set_lease_ms(std::max(milliseconds{verdict.lease_ms()} - waited, 0ms).count());
    // Nor may it make a replica seem fresher than it is.
    if (verdict.replica().has_staleness_ms()) {
      const std::uint64_t staleness = verdict.replica().staleness_ms();
      verdict.mutable_replica()->set_staleness_ms(std::max(staleness, staleness + waited.count()));
    }
    if (verdict.replica().fit() && waited >= max_lease) verdict.mutable_replica()->set_fit(false);
  }
  return update;
}

}  // namespace precog::agent
