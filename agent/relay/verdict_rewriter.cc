#include "agent/relay/verdict_rewriter.h"

#include <algorithm>
#include <utility>

#include "proto/update.h"

namespace precog::agent {

Verdict RelayedVerdict::with_lease(Instant now) const {
  Verdict leased = verdict;
  if (leased.state == State::cut)
    leased.lease = std::max(std::chrono::floor<std::chrono::milliseconds>(lapses_at - now), 0ms);
  return leased;
}

bool VerdictRewriter::set_shadow(bool shadow) { return std::exchange(shadow_, shadow) != shadow; }

RelayedVerdict VerdictRewriter::forward(const UpstreamReport& report, Instant now) const {
  const Verdict& verdict = report.verdict;
  // This agent's own cuts never lapse here. They are renewed on this same thread, so a renewal can
  // be late only after a pause.
  if (now < report.lapses_at || verdict.source.empty()) return stamp(verdict, report.lapses_at);
  Verdict blind = lapsed(verdict);
  blind.shadow = verdict.shadow;
  blind.epoch = verdict.epoch;
  blind.sequence = verdict.sequence;
  blind.source = verdict.source;
  blind.via = verdict.via;
  return stamp(std::move(blind));
}

RelayedVerdict VerdictRewriter::stamp(Verdict verdict, Instant lapses_at) const {
  verdict.via.push_back(agent_id_);
  if (shadow_ && !verdict.source.empty()) verdict.shadow = true;
  return {std::move(verdict), lapses_at};
}

}  // namespace precog::agent
