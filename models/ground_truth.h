#pragma once

#include "models/assessment.h"
#include "models/late_probe.h"
#include "models/reported_faults.h"
#include "models/server_readings.h"

namespace precog::models {

// A period in which calls fail or miss the deadline.
struct Fault {
  std::string cause;
  Instant began;     // For a timeout, when the probe was sent.
  Instant fails_at;  // When the first call failed.
  bool is_timeout = false;
};

// Finds the faults that a shard really had, from its samples alone, so that verdicts can be scored.
// It does not depend on any parameter of the model.
class GroundTruth {
 public:
  // How a late probe ended.
  struct ProbeOutcome {
    LateProbe::Stall stall;
    bool confirmed = false;
    // Whether it outlasted the deadline. Unset if that is unknown, because the connection was lost
    // or the agent was paused.
    std::optional<bool> outlasted;
  };

  explicit GroundTruth(Duration deadline) : readings_{.deadline = deadline} {}

  void observe(Instant now, const Sample& sample);

  // The current fault that is listed under this scope, or null. See is_listed().
  const Fault* fault(Scope scope) const;
  bool any_fault() const { return timeout_ || !reported_scopes_.empty(); }
  const std::optional<LateProbe>& probe() const { return probe_; }
  // Set if the last sample ended a late probe.
  const std::optional<ProbeOutcome>& probe_outcome() const { return probe_outcome_; }
  const ServerReadings& readings() const { return readings_; }

 private:
  void handle(Instant now, const ProbePending& pending);
  void handle(Instant now, const ProbeReply& reply);
  void handle(const ConnectionStatus& status);
  void check_timeout(Instant now);
  void check_reported_faults(Instant now);

  ServerReadings readings_;
  ReportedFaults reported_;

  std::optional<LateProbe> probe_;
  LateProbe::Backlog backlog_;
  Instant probe_sent_at_;
  std::optional<Instant> confirmed_at_;
  std::optional<ProbeOutcome> probe_outcome_;
  std::optional<Fault> timeout_;

  // The faults that the server reports, and the limits that it has reached.
  Scopes reported_scopes_;
  std::array<Fault, all_scopes.size()> reported_by_scope_;
};

// Whether a fault or a cut with these scopes is listed under `scope`. One that includes reads
// affects all calls, and is listed under reads alone. Any other is listed under each of its scopes.
inline bool is_listed(Scopes scopes, Scope scope) {
  return scopes.has(Scope::reads) ? scope == Scope::reads : scopes.has(scope);
}

// Whether a cut with these scopes protects the calls that a fault listed under `fault` would fail.
inline bool covers(Scopes cut, Scope fault) { return cut.has(Scope::reads) || cut.covers(fault); }

}  // namespace precog::models
