#include "agent/serving/overrides.h"

#include <algorithm>
#include <format>
#include <utility>

#include "proto/control.h"

namespace precog::agent {
namespace {

using std::chrono::milliseconds;

// A drain is an order and not a prediction, so it takes the longest lease, and survives a long
// pause of the agent.
constexpr Duration renew_after = max_lease / 8;

milliseconds left(Duration span) { return std::max(std::chrono::floor<milliseconds>(span), 0ms); }

}  // namespace

Verdict Overrides::accept(const Verdict& verdict, Instant now) {
  return overridden(originals_[verdict.shard] = {verdict, now}, now);
}

bool Overrides::withdraw(const std::string& shard) {
  if (drains_.contains(shard)) {
    originals_.at(shard).withdrawn = true;
    return false;
  }
  originals_.erase(shard);
  changed_.erase(shard);
  return true;
}

std::vector<std::string> Overrides::shards_called(const std::string& name) const {
  if (originals_.contains(name)) return {name};
  std::vector<std::string> shards;
  for (const auto& [shard, original] : originals_) {
    if (std::ranges::contains(original.verdict.aliases, name)) shards.push_back(shard);
  }
  return shards;
}

bool Overrides::is_shadow(const std::string& shard) const {
  return suspended_until_ || originals_.at(shard).verdict.shadow;
}

bool Overrides::drain(const std::string& shard, Duration length, const std::string& who,
                      Instant now) {
  const bool was_drained = drains_.erase(shard) > 0;
  if (length > 0s) drains_[shard] = {who, now + length, now};
  changed_.insert(shard);
  return was_drained;
}

bool Overrides::suspend(Duration length, Instant now) {
  const bool was_suspended = suspended_until_.has_value();
  suspended_until_ = length > 0s ? std::optional{now + length} : std::nullopt;
  for (const auto& [shard, original] : originals_) changed_.insert(shard);
  return was_suspended;
}

Overrides::Changes Overrides::take_changes(Instant now) {
  Changes changes{.suspension_expired = suspended_until_ && now >= *suspended_until_};
  if (changes.suspension_expired) suspend(0s, now);
  for (auto& [shard, drain] : drains_) {
    if (now < std::min(drain.renew_at, drain.ends_at)) continue;
    if (now >= drain.ends_at) changes.expired_drains.push_back(shard);
    drain.renew_at = now + renew_after;
    changed_.insert(shard);
  }
  for (const auto& shard : changes.expired_drains) drains_.erase(shard);
  for (const auto& shard : std::exchange(changed_, {})) {
    const Original& original = originals_.at(shard);
    if (original.withdrawn && withdraw(shard)) {
      changes.withdrawn.push_back(shard);
    } else {
      changes.verdicts.push_back(overridden(original, now));
    }
  }
  return changes;
}

std::optional<Instant> Overrides::next_due() const {
  std::optional<Instant> due = suspended_until_;
  for (const auto& [shard, drain] : drains_) {
    due = std::min({due.value_or(drain.ends_at), drain.renew_at, drain.ends_at});
  }
  return due;
}

Verdict Overrides::overridden(const Original& original, Instant now) const {
  Verdict verdict = original.verdict;
  verdict.shadow = is_shadow(verdict.shard);
  // Publishing a source's cut again must not lengthen its lease.
  verdict.lease = left(verdict.lease - (now - original.received_at));
  const auto drain = drains_.find(verdict.shard);
  if (drain == drains_.end()) return verdict;

  verdict.state = State::cut;
  verdict.scopes = {Scope::reads, Scope::writes};
  verdict.fraction = 1;
  verdict.cause = drain_cause;
  verdict.forecast = false;
  verdict.evidence =
      std::format("drained by {}; otherwise {}", drain->second.who, headline(original.verdict));
  verdict.fault_in = verdict.fault_in_spread = std::nullopt;
  verdict.ends_in = left(drain->second.ends_at - now);
  verdict.lease = max_lease;
  return verdict;
}

}  // namespace precog::agent
