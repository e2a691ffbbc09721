#pragma once

#include "agent/relay/shard_reports.h"

namespace precog::agent {

// A verdict that a relay publishes, with its lease as a point in time.
struct RelayedVerdict {
  Verdict verdict;
  Instant lapses_at = Instant::max();

  // The verdict to send, with what is left of the lease.
  Verdict with_lease(Instant now) const;
  bool operator==(const RelayedVerdict&) const = default;
};

// Adds this agent to a verdict's path, applies shadow mode, and turns a lapsed cut blind.
class VerdictRewriter {
 public:
  explicit VerdictRewriter(std::uint64_t agent_id) : agent_id_{agent_id} {}

  // Whether to mark other agents' verdicts as not to be enforced. Returns whether that is a change.
  bool set_shadow(bool shadow);

  // The report's verdict, stamped. It is blind if it was a cut whose lease has run out.
  RelayedVerdict forward(const UpstreamReport& report, Instant now) const;
  // Adds this agent to the verdict's path, and applies the shadow setting.
  RelayedVerdict stamp(Verdict verdict, Instant lapses_at = Instant::max()) const;

 private:
  std::uint64_t agent_id_;
  bool shadow_ = false;
};

}  // namespace precog::agent
