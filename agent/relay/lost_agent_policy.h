#pragma once

#include <optional>

#include "agent/relay/lost_shard_detector.h"
#include "agent/relay/verdict_rewriter.h"

// What a relay publishes for a shard whose agent it has lost.
namespace precog::agent {

struct LostAgentEvidence {
  const UpstreamReport& last_report;  // From the agent that was lost.
  Liveness liveness;                  // What this relay's probes of the shard show.
  const UpstreamReport* substitute;   // What another relay says in that agent's place, or null.
  const std::optional<RelayedVerdict>& published;
};

struct LostAgentDecision {
  RelayedVerdict verdict;
  Instant review_at = Instant::max();  // When to decide again, even with no new evidence.
};

LostAgentDecision decide_for_lost_agent(const LostAgentEvidence& evidence,
                                        const VerdictRewriter& rewriter, Instant now);

}  // namespace precog::agent
