#include "agent/relay/verdict_merger.h"

#include <algorithm>
#include <utility>

#include "agent/relay/names.h"

namespace precog::agent {
namespace {

using Finding = LostShardDetector::Finding;

// An agent that is only held up is given this long before its shards turn blind.
constexpr Duration silence_grace = 150ms;
constexpr Duration lease = 1s;
constexpr Duration renew_with = 750ms;  // Of the lease left.

bool answers(const Verdict& verdict) {
  return verdict.state != State::blind && !verdict.scopes.has(Scope::reads);
}

Verdict cut_for_dead(const Verdict& last) {
  Verdict verdict = blinded(last, "host_lost", "neither its agent nor the shard answers the relay");
  verdict.state = State::cut;
  verdict.scopes = {Scope::reads, Scope::writes};
  verdict.fraction = verdict.risk = 1;
  verdict.role = last.role;
  if (last.replica) verdict.replica = Replica{.fit = false};
  return verdict;
}

Verdict blind_for_lost(const Verdict& last, Finding finding) {
  const char* evidence = "its agent does not answer, and the relay cannot tell whether it lives";
  if (finding == Finding::alive) evidence = "the shard answers the relay, but its agent does not";
  if (finding == Finding::out_of_reach)
    evidence = "its agent does not answer, and the shard was out of the relay's reach before that";
  return blinded(last, "agent_lost", evidence);
}

}  // namespace

std::vector<std::string> VerdictMerger::hear(const std::string& upstream, bool nearby,
                                             Update update, Instant now) {
  if (silent_upstreams_.erase(upstream) > 0 || update.snapshot) {
    std::set<std::string> listed;
    for (const Verdict& verdict : update.verdicts) listed.insert(verdict.shard);
    for (const auto& [name, id] : dossiers_.claimed_by(upstream)) {
      if (update.snapshot && !listed.contains(name)) update.unknown_shards.push_back(name);
      dossiers_.at(id).claims.at(upstream).loss.reset();
      dossiers_.changed.insert(id);
    }
  }
  for (const auto& name : update.unknown_shards) retract(upstream, name);
  std::vector<std::string> left_out;
  for (Verdict& verdict : update.verdicts) {
    std::string name = verdict.shard;
    if (!admit(upstream, nearby, std::move(verdict), now)) left_out.push_back(std::move(name));
  }
  return left_out;
}

bool VerdictMerger::admit(const std::string& upstream, bool nearby, Verdict verdict, Instant now) {
  UpstreamReport claim{.sent_as = verdict.shard,
                       .stand_in = verdict.epoch == 0 && !verdict.source.empty()};
  const bool looped = std::ranges::count(verdict.via, agent_id_) > 0;
  if (looped || (!nearby && !drop_local_names(verdict))) {
    retract(upstream, claim.sent_as);
    return looped;
  }
  if (upstream.empty()) {
    inquests_.drop_own_witness(verdict.shard);
    if (answers(verdict) && address_of(verdict.shard))
      inquests_.add_own_witness(verdict.shard, has_local_name(verdict));
  }
  if (verdict.state == State::cut) claim.lapses_at = now + verdict.lease;
  if (verdict.source.empty()) verdict.source = upstream;
  claim.verdict = std::move(verdict);
  dossiers_.file(upstream, std::move(claim));
  return true;
}

void VerdictMerger::retract(const std::string& upstream, const std::string& name) {
  dossiers_.retract(upstream, name);
  if (upstream.empty()) inquests_.drop_own_witness(name);
}

void VerdictMerger::lose(const std::string& upstream, const UpstreamReport::Loss& loss) {
  // Only a snapshot can follow the end of a stream.
  silent_upstreams_.insert(upstream);
  if (loss.ended) silent_upstreams_.erase(upstream);
  for (const auto& [name, id] : dossiers_.claimed_by(upstream)) {
    ShardReports& dossier = dossiers_.at(id);
    auto& known = dossier.claims.at(upstream).loss;
    if (!known) known = loss;
    known->ended = known->ended || loss.ended;
    if (loss.ended) dossier.unfollow(upstream);
    dossiers_.changed.insert(id);
  }
}

void VerdictMerger::remove(const std::string& upstream) {
  hear(upstream, true, {.snapshot = true}, {});
}

void VerdictMerger::set_shadow(bool shadow) {
  if (std::exchange(shadow_, shadow) == shadow) return;
  for (const auto& [id, record] : records_) dossiers_.changed.insert(id);
}

VerdictMerger::SinkEvent VerdictMerger::take_news(Instant now) {
  auto& changed = dossiers_.changed;
  for (const auto& shard : inquests_.take_changed()) changed.merge(dossiers_.named(shard));
  for (auto due = due_.begin(); due != due_.end() && due->first <= now; ++due)
    changed.insert(due->second);
  SinkEvent news;
  while (!changed.empty()) settle(changed.extract(changed.begin()).value(), now, news);

  // A name may have passed from one dossier to another.
  std::erase_if(news.withdrawn, [&](const std::string& name) {
    return std::ranges::any_of(dossiers_.named(name), [&](Id id) {
      const auto& told = records_.at(id).told;
      if (!told || told->verdict.shard != name) return false;
      news.verdicts.push_back(with_lease(*told, now));
      return true;
    });
  });
  return news;
}

void VerdictMerger::settle(Id id, Instant now, SinkEvent& news) {
  Record& record = records_[id];
  due_.erase({std::exchange(record.due, Instant::max()), id});
  auto word = decide(id, now);
  if (word != record.told) {
    if (word) news.verdicts.push_back(with_lease(*word, now));
    if (record.told && (!word || word->verdict.shard != record.told->verdict.shard)) {
      news.withdrawn.push_back(record.told->verdict.shard);
    }
    record.told = std::move(word);
  }
  const ShardReports& dossier = dossiers_.at(id);
  track_reach(dossier, record);
  if (dossier.claims.empty()) {
    dossiers_.discard(id);
    dossiers_.changed.erase(id);
    records_.erase(id);
    return;
  }
  record.due = std::min(record.due, dossier.next_change());
  if (record.told && record.told->lapses_at > now) {
    record.due = std::min(record.due, record.told->lapses_at);
  }
  if (record.due != Instant::max()) due_.emplace(record.due, id);
}

std::optional<VerdictMerger::Word> VerdictMerger::decide(Id id, Instant now) {
  ShardReports& dossier = dossiers_.at(id);
  const auto chosen = dossier.choose(now);
  std::optional<Word> word;
  if (!chosen.empty()) word = merge(chosen, now);
  forget_lost(id, word.has_value(), now);
  if (!word) {
    if (const UpstreamReport* lost = dossier.last_lost()) return speak_for_lost(id, *lost, now);
    if (const UpstreamReport* stand_in = dossier.best_stand_in(now)) word = pass_on(*stand_in, now);
  }
  end_inquest(records_.at(id));
  return word;
}

void VerdictMerger::track_reach(const ShardReports& dossier, Record& record) {
  std::map<std::string, bool> vouched;
  for (const auto& [upstream, claim] : dossier.claims) {
    if (!upstream.empty()) vouched[claim.verdict.shard] |= !claim.loss && answers(claim.verdict);
  }
  for (const auto& name : std::exchange(record.tracked, {})) {
    if (vouched.contains(name)) continue;
    inquests_.reach.forget(name);
    dossiers_.changed.merge(dossiers_.named(name));  // It may have passed to one of these.
  }
  for (const auto& [name, is_vouched] : vouched) {
    inquests_.reach.track(name, is_vouched);
    record.tracked.push_back(name);
  }
}

// Another path's word outweighs a lost claim only once it has outlived any echo of that claim.
void VerdictMerger::forget_lost(Id id, bool superseded, Instant now) {
  std::vector<std::pair<std::string, std::string>> forgotten;
  Instant& due = records_.at(id).due;
  for (const auto& [upstream, claim] : dossiers_.at(id).claims) {
    if (!claim.loss || !claim.loss->ended) continue;
    const Instant forget_at = claim.loss->at + (superseded ? ShardReports::memory : forget_after);
    if (now < forget_at) {
      due = std::min(due, forget_at);
    } else {
      forgotten.emplace_back(upstream, claim.sent_as);
    }
  }
  for (const auto& [upstream, name] : forgotten) dossiers_.retract(upstream, name);
}

// The first claim's verdict, with the names that the others add, less any that are ambiguous.
VerdictMerger::Word VerdictMerger::merge(const std::vector<const UpstreamReport*>& chosen,
                                         Instant now) const {
  Word word = pass_on(*chosen.front(), now);
  Verdict& verdict = word.verdict;
  for (auto other = chosen.begin() + 1; other != chosen.end(); ++other) {
    for (auto& name : all_names((*other)->verdict)) {
      if (name != verdict.shard && std::ranges::count(verdict.aliases, name) == 0)
        verdict.aliases.push_back(std::move(name));
    }
  }
  if (verdict.source.empty()) return word;
  std::erase_if(verdict.aliases,
                [&](const std::string& alias) { return dossiers_.named(alias).size() > 1; });
  return word;
}

Finding VerdictMerger::inquire(Record& record, const UpstreamReport& lost, Instant now) {
  const Verdict& last = lost.verdict;
  if (record.inquest != last.shard) end_inquest(record);
  if (!address_of(last.shard)) return Finding::unsure;
  record.inquest = last.shard;
  return inquests_.open(last.shard,
                        {.nearby = has_local_name(last),
                         .deadline = last.deadline,
                         .quiet_since = lost.loss->ended ? now : now - upstream_silence});
}

VerdictMerger::Word VerdictMerger::speak_for_lost(Id id, const UpstreamReport& lost, Instant now) {
  Record& record = records_.at(id);
  const Verdict& last = lost.verdict;
  const Finding finding = inquire(record, lost, now);
  const auto stand_in = [&](Verdict verdict, Instant lapses_at) {
    verdict.shadow = last.shadow;
    verdict.source = last.source;
    return sign({std::move(verdict), lapses_at});
  };
  const auto& told = record.told;
  if (finding == Finding::dead) {
    Word word = stand_in(cut_for_dead(last), now + lease);
    if (told && told->verdict == word.verdict && told->lapses_at > now + renew_with) word = *told;
    record.due = std::min(record.due, word.lapses_at - renew_with);
    return word;
  }
  // Another relay's finding serves until this one has its own, and its cut if this one never can.
  const UpstreamReport* other = dossiers_.at(id).best_stand_in(now);
  if (other != nullptr && (finding == Finding::pending || (finding == Finding::out_of_reach &&
                                                           other->verdict.state == State::cut))) {
    return pass_on(*other, now);
  }
  // The last word stands while it is a cut that is being put to the test, or its agent may only be
  // held up.
  if (told && now < told->lapses_at) {
    if (finding == Finding::pending && told->verdict.state == State::cut) return *told;
    if (const Instant grace_ends = lost.loss->at + silence_grace;
        !lost.loss->ended && now < grace_ends) {
      record.due = std::min(record.due, grace_ends);
      return *told;
    }
  }
  return stand_in(blind_for_lost(last, finding), Instant::max());
}

VerdictMerger::Word VerdictMerger::pass_on(const UpstreamReport& claim, Instant now) const {
  const Verdict& verdict = claim.verdict;
  // This agent's own cuts are renewed on this very thread, so only a pause can make them late.
  if (now < claim.lapses_at || verdict.source.empty()) return sign({verdict, claim.lapses_at});
  Verdict blind = lapsed(verdict);
  blind.shadow = verdict.shadow;
  blind.epoch = verdict.epoch;
  blind.sequence = verdict.sequence;
  blind.source = verdict.source;
  blind.via = verdict.via;
  return sign({std::move(blind)});
}

VerdictMerger::Word VerdictMerger::sign(Word word) const {
  word.verdict.via.push_back(agent_id_);
  if (shadow_ && !word.verdict.source.empty()) word.verdict.shadow = true;
  return word;
}

void VerdictMerger::end_inquest(Record& record) {
  inquests_.close(std::exchange(record.inquest, {}));
}

Verdict VerdictMerger::with_lease(const Word& word, Instant now) {
  Verdict verdict = word.verdict;
  if (verdict.state == State::cut) {
    verdict.lease =
        std::max(std::chrono::floor<std::chrono::milliseconds>(word.lapses_at - now), 0ms);
  }
  return verdict;
}

}  // namespace precog::agent
