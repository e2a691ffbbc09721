#include "agent/relay/lost_agent_policy.h"

#include "proto/update.h"

namespace precog::agent {
namespace {

// A silent agent may only be paused, so its shards turn blind only after this long.
constexpr Duration silence_grace = 150ms;
constexpr Duration host_lost_lease = 1s;
constexpr Duration renew_with_lease_left = 750ms;

Verdict blind_in_place_of(const Verdict& last, std::string cause, std::string evidence) {
  Verdict verdict = blinded(last, std::move(cause), std::move(evidence));
  verdict.shadow = last.shadow;
  verdict.source = last.source;
  return verdict;
}

Verdict host_lost(const Verdict& last) {
  Verdict verdict =
      blind_in_place_of(last, "host_lost", "neither its agent nor the shard answers the relay");
  verdict.state = State::cut;
  verdict.scopes = {Scope::reads, Scope::writes};
  verdict.fraction = verdict.risk = 1;
  verdict.role = last.role;
  if (last.replica) verdict.replica = Replica{.fit = false};
  return verdict;
}

Verdict agent_lost(const Verdict& last, Liveness liveness) {
  const char* evidence = "its agent does not answer, and the relay cannot tell whether it lives";
  if (liveness == Liveness::alive) evidence = "the shard answers the relay, but its agent does not";
  if (liveness == Liveness::out_of_reach)
    evidence = "its agent does not answer, and the shard was out of the relay's reach before that";
  return blind_in_place_of(last, "agent_lost", evidence);
}

}  // namespace

LostAgentDecision decide_for_lost_agent(const LostAgentEvidence& evidence,
                                        const VerdictRewriter& rewriter, Instant now) {
  const auto& [report, liveness, substitute, published] = evidence;
  if (liveness == Liveness::dead) {
    RelayedVerdict cut = rewriter.stamp(host_lost(report.verdict), now + host_lost_lease);
    if (published && published->verdict == cut.verdict &&
        published->lapses_at > now + renew_with_lease_left) {
      cut.lapses_at = published->lapses_at;
    }
    const Instant renew_at = cut.lapses_at - renew_with_lease_left;
    return {std::move(cut), renew_at};
  }
  // Another relay's verdict is used until this relay's probes have a result. Its cut is also used
  // if this relay cannot reach the shard, and so will never have one.
  if (substitute != nullptr &&
      (liveness == Liveness::pending ||
       (liveness == Liveness::out_of_reach && substitute->verdict.state == State::cut))) {
    return {rewriter.forward(*substitute, now)};
  }
  // The published verdict stays if it is a cut and the probes have no result yet, or if the agent
  // may only be paused.
  if (published && now < published->lapses_at) {
    if (liveness == Liveness::pending && published->verdict.state == State::cut)
      return {*published};
    const Instant grace_ends = report.loss->at + silence_grace;
    if (!report.loss->ended && now < grace_ends) return {*published, grace_ends};
  }
  return {rewriter.stamp(agent_lost(report.verdict, liveness))};
}

}  // namespace precog::agent
