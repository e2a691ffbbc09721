#include "client/verdict_table.h"

#include <tuple>

namespace precog {

bool VerdictTable::accept(const Verdict& verdict, Instant now) {
  Entry& entry = entries_[verdict.shard];
  const auto order = [](const Verdict& v) { return std::tie(v.epoch, v.sequence); };
  // An agent may restart with its clock set back, so a dead verdict outranks nothing.
  if (entry.live && order(verdict) <= order(entry.verdict)) return false;

  leases_.erase({entry.lapses_at, verdict.shard});
  entry = {.verdict = verdict, .live = true, .lapses_at = now + std::min(verdict.lease, max_lease)};
  if (verdict.state == State::cut) leases_.emplace(entry.lapses_at, verdict.shard);
  for (const auto& alias : verdict.aliases) {
    shard_by_alias_[alias] = verdict.shard;
    // The alias may have been asked about, and marked unknown, before any agent knew it.
    const auto stand_in = entries_.find(alias);
    if (stand_in != entries_.end() && !stand_in->second.live) entries_.erase(stand_in);
  }
  return true;
}

std::vector<Verdict> VerdictTable::lapse_leases(Instant now) {
  std::vector<Verdict> changed;
  while (!leases_.empty() && leases_.begin()->first <= now) {
    changed.push_back(go_blind(entries_.at(leases_.begin()->second), "lease_lapsed",
                               "the agent did not renew its cut"));
  }
  return changed;
}

std::vector<Verdict> VerdictTable::lose_agent() {
  std::vector<Verdict> changed;
  for (auto& [shard, entry] : entries_) {
    if (entry.live) changed.push_back(go_blind(entry, "agent_lost", "the agent does not answer"));
  }
  return changed;
}

Verdict VerdictTable::mark_unknown(const std::string& shard) {
  Entry& entry = entries_[shard];
  entry.verdict.shard = shard;
  return go_blind(entry, "unknown_shard", "the agent watches no shard of this name");
}

std::optional<VerdictTable::Instant> VerdictTable::next_lapse() const {
  if (leases_.empty()) return std::nullopt;
  return leases_.begin()->first;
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

const Verdict& VerdictTable::go_blind(Entry& entry, const char* cause, const char* evidence) {
  const Verdict& last = entry.verdict;
  leases_.erase({entry.lapses_at, last.shard});
  entry = {.verdict = {.state = State::blind,
                       .cause = cause,
                       .evidence = evidence,
                       .shard = last.shard,
                       .aliases = last.aliases,
                       .deadline = last.deadline}};
  return entry.verdict;
}

}  // namespace precog
