#include "agent/relay/verdict_merger.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "agent/relay/lost_agent_policy.h"
#include "agent/relay/shard_names.h"

namespace precog::agent {

std::vector<std::string> VerdictMerger::apply(UpstreamEvent& event) {
  using enum UpstreamEvent::Kind;
  switch (event.kind) {
    case update:
      return intake_.apply(event.upstream, event.nearby, std::move(event.update), event.at);
    case removed: return intake_.apply(event.upstream, event.nearby, {.snapshot = true}, event.at);
    case silent:
    case ended: intake_.mark_lost(event.upstream, {event.at, event.kind == ended}); break;
    case all_tried: break;
  }
  return {};
}

void VerdictMerger::apply_own(Update update, Instant now) {
  for (const auto& shard : update.unknown_shards) detector_.remove_own_witness(shard);
  for (const Verdict& verdict : update.verdicts) {
    detector_.remove_own_witness(verdict.shard);
    if (says_shard_is_up(verdict) && address_of(verdict.shard))
      detector_.add_own_witness(verdict.shard, has_local_name(verdict));
  }
  intake_.apply("", true, std::move(update), now);
}

void VerdictMerger::set_shadow(bool shadow) {
  if (rewriter_.set_shadow(shadow)) index_.changed.insert_range(shards_ | std::views::keys);
}

VerdictMerger::Changes VerdictMerger::take_changes(Instant now) {
  auto& changed = index_.changed;
  for (const auto& shard : detector_.take_changed()) changed.merge(index_.named(shard));
  for (auto due = due_.begin(); due != due_.end() && due->first <= now; ++due)
    changed.insert(due->second);
  Changes changes;
  while (!changed.empty()) review(changed.extract(changed.begin()).value(), now, changes);

  // A name that has passed to another shard is published again, not withdrawn.
  std::erase_if(changes.withdrawn, [&](const std::string& name) {
    return std::ranges::any_of(index_.named(name), [&](Id id) {
      const auto& published = shards_.at(id).published;
      if (!published || published->verdict.shard != name) return false;
      changes.verdicts.push_back(published->with_lease(now));
      return true;
    });
  });
  return changes;
}

void VerdictMerger::review(Id id, Instant now, Changes& changes) {
  Shard& shard = shards_[id];
  auto& published = shard.published;
  due_.erase({shard.review_at, id});
  if (auto decided = decide(id, shard, now); decided != published) {
    if (decided) changes.verdicts.push_back(decided->with_lease(now));
    if (published && (!decided || decided->verdict.shard != published->verdict.shard))
      changes.withdrawn.push_back(published->verdict.shard);
    published = std::move(decided);
  }
  const ShardReports& reports = index_.at(id);
  // A name that this shard has lost may have passed to another, which must then track it.
  for (const auto& name : shard.probe_target.track_reachability(detector_.reachability, reports))
    index_.changed.merge(index_.named(name));
  if (reports.by_upstream.empty()) {
    index_.discard(id);
    shards_.erase(id);
    return;
  }
  shard.review_at = std::min(shard.review_at, reports.next_change());
  if (published && published->lapses_at > now)
    shard.review_at = std::min(shard.review_at, published->lapses_at);
  if (shard.review_at != Instant::max()) due_.emplace(shard.review_at, id);
}

std::optional<RelayedVerdict> VerdictMerger::decide(Id id, Shard& shard, Instant now) {
  ShardReports& reports = index_.at(id);
  std::optional<RelayedVerdict> decided;
  if (const auto chosen = reports.choose(now); !chosen.empty()) decided = merge(chosen, now);
  shard.review_at = intake_.expire_lost(id, decided.has_value(), now);
  if (!decided) {
    const UpstreamReport* substitute = reports.best_substitute(now);
    if (const UpstreamReport* lost = reports.last_lost()) {
      const Liveness liveness = shard.probe_target.suspect(detector_, *lost, now);
      auto decision =
          decide_for_lost_agent({*lost, liveness, substitute, shard.published}, rewriter_, now);
      shard.review_at = std::min(shard.review_at, decision.review_at);
      return std::move(decision.verdict);
    }
    if (substitute != nullptr) decided = rewriter_.forward(*substitute, now);
  }
  shard.probe_target.clear_suspicion(detector_);
  return decided;
}

// The first report's verdict, with the names that the others add, less any that are ambiguous.
RelayedVerdict VerdictMerger::merge(const std::vector<const UpstreamReport*>& chosen,
                                    Instant now) const {
  RelayedVerdict merged = rewriter_.forward(*chosen.front(), now);
  Verdict& verdict = merged.verdict;
  for (const UpstreamReport* other : chosen | std::views::drop(1)) {
    for (auto& name : all_names(other->verdict)) {
      if (name != verdict.shard && !std::ranges::contains(verdict.aliases, name))
        verdict.aliases.push_back(std::move(name));
    }
  }
  if (verdict.source.empty()) return merged;
  std::erase_if(verdict.aliases,
                [&](const std::string& alias) { return index_.named(alias).size() > 1; });
  return merged;
}

}  // namespace precog::agent
