#include "agent/relay/shard_reports.h"

#include <algorithm>
#include <tuple>

#include "agent/relay/names.h"

namespace precog::agent {
namespace {

bool is_firsthand(const UpstreamReport& claim) { return !claim.loss && !claim.stand_in; }
auto order(const UpstreamReport& claim) {
  return std::pair{claim.verdict.epoch, claim.verdict.sequence};
}

}  // namespace

std::vector<const UpstreamReport*> ShardReports::choose(Instant now) {
  std::erase_if(marks_, [&](const Mark& mark) { return now >= mark.forget_at; });
  for (const auto& [upstream, claim] : claims) {
    if (!is_firsthand(claim) || find_mark(claim.verdict) != nullptr) continue;
    marks_.push_back({.source = claim.verdict.source, .order = order(claim)});
  }
  std::vector<const UpstreamReport*> chosen;
  for (Mark& mark : marks_) {
    if (const UpstreamReport* claim = advance(mark, now)) chosen.push_back(claim);
  }
  // Of two agents, one that can see; then this one; then, so that all relays agree, the younger.
  std::ranges::sort(chosen, std::greater{}, [&](const UpstreamReport* claim) {
    const Verdict& verdict = claim->verdict;
    const bool sees = verdict.state != State::blind && now < claim->lapses_at;
    return std::tuple{sees, verdict.source.empty(), verdict.epoch};
  });
  return chosen;
}

const UpstreamReport* ShardReports::best_stand_in(Instant now) const {
  // A shard that any relay can reach is not dead.
  const auto rank = [&](const UpstreamReport& claim) {
    return std::tuple{now >= claim.lapses_at, claim.verdict.state == State::cut,
                      claim.verdict.via.size()};
  };
  const UpstreamReport* best = nullptr;
  for (const auto& [upstream, claim] : claims) {
    if (claim.stand_in && !claim.loss && (best == nullptr || rank(claim) < rank(*best)))
      best = &claim;
  }
  return best;
}

const UpstreamReport* ShardReports::last_lost() const {
  const UpstreamReport* last = nullptr;
  for (const auto& [upstream, claim] : claims) {
    if (claim.loss && (last == nullptr || claim.loss->at > last->loss->at)) last = &claim;
  }
  return last;
}

Instant ShardReports::next_change() const {
  Instant next = Instant::max();
  for (const Mark& mark : marks_) next = std::min(next, mark.forget_at);
  return next;
}

void ShardReports::unfollow(const std::string& upstream) {
  for (Mark& mark : marks_) {
    if (mark.upstream == upstream) mark.upstream.reset();
  }
}

bool ShardReports::belongs_with(const ShardReports& other) const {
  bool linked = false;
  for (const auto& [upstream, claim] : claims) {
    if (other.claims.contains(upstream)) return false;
    for (const auto& [other_upstream, other_claim] : other.claims)
      linked = linked || same_shard(claim.verdict, other_claim.verdict);
  }
  return linked;
}

void ShardReports::absorb(ShardReports& other) {
  claims.merge(other.claims);
  for (const Mark& theirs : other.marks_) {
    Mark* ours = find_mark({.epoch = theirs.order.first, .source = theirs.source});
    if (ours == nullptr) {
      marks_.push_back(theirs);
    } else if (theirs.order > ours->order) {
      *ours = theirs;
    }
  }
  other.marks_.clear();
}

// An agent is known by its epoch at any of its addresses, and by its address across restarts.
ShardReports::Mark* ShardReports::find_mark(const Verdict& verdict) {
  auto mark = std::ranges::find(marks_, verdict.epoch, [](const Mark& m) { return m.order.first; });
  if (mark == marks_.end()) mark = std::ranges::find(marks_, verdict.source, &Mark::source);
  return mark == marks_.end() ? nullptr : &*mark;
}

const UpstreamReport* ShardReports::advance(Mark& mark, Instant now) {
  const auto is_candidate = [&](const UpstreamReport& claim) {
    return is_firsthand(claim) && find_mark(claim.verdict) == &mark;
  };
  // The stream being followed is in order, so it stays until another is ahead.
  auto best = mark.upstream ? claims.find(*mark.upstream) : claims.end();
  if (best != claims.end() && !is_candidate(best->second)) best = claims.end();
  for (auto other = claims.begin(); other != claims.end(); ++other) {
    if (!is_candidate(other->second)) continue;
    const auto theirs = order(other->second);
    if (best == claims.end() ? theirs >= mark.order : theirs > order(best->second)) best = other;
  }
  if (best == claims.end()) {
    mark.forget_at = std::min(mark.forget_at, now + memory);
    return nullptr;
  }
  auto& [upstream, claim] = *best;
  // The same cut by a slower path is no renewal.
  if (claim.verdict.state == State::cut && mark.upstream != upstream &&
      order(claim) == mark.order) {
    claim.lapses_at = std::min(claim.lapses_at, mark.lapses_at);
  }
  mark = {claim.verdict.source, order(claim), upstream, claim.lapses_at};
  return &claim;
}

}  // namespace precog::agent
