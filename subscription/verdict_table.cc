#include "subscription/verdict_table.h"

#include <algorithm>

namespace precog {
namespace {

Verdict unknown(const Verdict& last) {
  return blinded(last, "unknown_shard", "the agent watches no shard of this name");
}

// Epochs of different agents are not compared: the agent with the higher one may be the lost one.
bool is_behind(const Verdict& verdict, const Verdict& held) {
  if (verdict.epoch == held.epoch) return verdict.sequence < held.sequence;
  const bool same_agent = !verdict.source.empty() && verdict.source == held.source;
  return same_agent && verdict.epoch != 0 && verdict.epoch < held.epoch;
}

}  // namespace

void VerdictTable::change_stream(const std::vector<std::string>& names) {
  requested_ = {names.begin(), names.end()};
  for (auto& [shard, entry] : entries_) entry.inherited = true;
  deferred_.clear();
}

std::vector<Verdict> VerdictTable::apply(const Update& update, Instant now) {
  std::vector<Verdict> dropped;
  if (update.snapshot) {
    std::set<std::string> unlisted;
    for (const auto& [shard, entry] : entries_) unlisted.insert(shard);
    for (const Verdict& verdict : update.verdicts) unlisted.erase(verdict.shard);
    for (const auto& shard : unlisted) dropped.push_back(remove(shard));
  }
  for (const auto& name : update.unknown_shards) release(name, dropped);

  std::vector<Verdict> changed;
  for (const Verdict& verdict : update.verdicts) {
    if (accept(verdict, now, dropped)) changed.push_back(verdict);
  }
  for (const auto& name : update.unknown_shards) {
    if (knows(name) || !requested_.contains(name)) continue;
    changed.push_back(entries_[name].verdict = unknown({.shard = name}));
  }
  // A name that has passed to another verdict must not be blinded along with its former holder.
  for (Verdict& last : dropped) {
    if (knows(last.shard) || last.cause == "unknown_shard") continue;
    std::erase_if(last.aliases, [&](const std::string& alias) { return knows(alias); });
    changed.push_back(unknown(last));
  }
  return changed;
}

std::vector<Verdict> VerdictTable::lapse_leases(Instant now) {
  Update overdue;
  for (const auto& [shard, deferred] : deferred_) {
    if (now < deferred.until) continue;
    entries_.at(shard).inherited = false;
    auto& lease = overdue.verdicts.emplace_back(deferred.verdict).lease;
    lease -=
        std::min(lease, std::chrono::ceil<std::chrono::milliseconds>(now - deferred.received_at));
  }
  std::vector<Verdict> changed = apply(overdue, now);
  while (!leases_.empty() && leases_.begin()->first <= now) {
    Entry& entry = entries_.at(leases_.begin()->second);
    changed.push_back(go_blind(entry, lapsed(entry.verdict)));
  }
  return changed;
}

std::vector<Verdict> VerdictTable::lose_agent() {
  deferred_.clear();
  std::vector<Verdict> changed;
  for (auto& [shard, entry] : entries_) {
    if (!entry.live) continue;
    changed.push_back(
        go_blind(entry, blinded(entry.verdict, "agent_lost", "the agent does not answer")));
  }
  return changed;
}

Instant VerdictTable::next_lapse() const {
  Instant next = leases_.empty() ? Instant::max() : leases_.begin()->first;
  for (const auto& [shard, deferred] : deferred_) next = std::min(next, deferred.until);
  return next;
}

std::optional<Verdict> VerdictTable::find(std::string_view name) const {
  auto entry = entries_.find(name);
  if (entry == entries_.end()) {
    const auto alias = shard_by_alias_.find(name);
    if (alias != shard_by_alias_.end()) entry = entries_.find(alias->second);
  }
  if (entry == entries_.end()) return std::nullopt;
  return entry->second.verdict;
}

std::vector<Verdict> VerdictTable::all() const {
  std::vector<Verdict> verdicts;
  verdicts.reserve(entries_.size());
  for (const auto& [shard, entry] : entries_) verdicts.push_back(entry.verdict);
  return verdicts;
}

bool VerdictTable::accept(const Verdict& verdict, Instant now, std::vector<Verdict>& dropped) {
  if (const auto held = entries_.find(verdict.shard); held != entries_.end()) {
    const Entry& entry = held->second;
    if (entry.live && entry.inherited && is_behind(verdict, entry.verdict)) {
      Deferred& deferred =
          deferred_.try_emplace(verdict.shard, Deferred{.until = now + max_lease}).first->second;
      deferred = {verdict, now, deferred.until};
      return false;
    }
    remove(verdict.shard);
  }
  for (const auto& name : all_names(verdict)) {
    // To a subscriber of all shards, the agent itself withdraws a name that has become an alias.
    const auto holder = entries_.find(name);
    if (!requested_.empty() || holder == entries_.end() || !holder->second.live)
      release(name, dropped);
  }
  const Instant lapses_at = now + std::min(verdict.lease, max_lease);
  entries_[verdict.shard] = {.verdict = verdict, .live = true, .lapses_at = lapses_at};
  if (verdict.state == State::cut) leases_.emplace(lapses_at, verdict.shard);
  for (const auto& alias : verdict.aliases) shard_by_alias_[alias] = verdict.shard;
  return true;
}

// Takes a name from the shard that has it. If that shard has no requested name left, the agent
// will not report it again, so it is dropped.
void VerdictTable::release(const std::string& name, std::vector<Verdict>& dropped) {
  if (entries_.contains(name)) {
    dropped.push_back(remove(name));
  } else if (const auto alias = shard_by_alias_.extract(name)) {
    Verdict& holder = entries_.at(alias.mapped()).verdict;
    std::erase(holder.aliases, name);
    const auto is_requested = [&](const std::string& other) { return requested_.contains(other); };
    if (!requested_.empty() && std::ranges::none_of(all_names(holder), is_requested)) {
      dropped.push_back(remove(alias.mapped()));
    }
  }
}

Verdict VerdictTable::remove(const std::string& shard) {
  Entry entry = std::move(entries_.extract(shard).mapped());
  leases_.erase({entry.lapses_at, shard});
  deferred_.erase(shard);
  for (const auto& alias : entry.verdict.aliases) {
    const auto found = shard_by_alias_.find(alias);
    if (found != shard_by_alias_.end() && found->second == shard) shard_by_alias_.erase(found);
  }
  return std::move(entry.verdict);
}

bool VerdictTable::knows(const std::string& name) const {
  return entries_.contains(name) || shard_by_alias_.contains(name);
}

const Verdict& VerdictTable::go_blind(Entry& entry, Verdict blind) {
  leases_.erase({entry.lapses_at, blind.shard});
  entry = {.verdict = std::move(blind)};
  return entry.verdict;
}

}  // namespace precog
