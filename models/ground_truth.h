#pragma once

#include "models/assessment.h"
#include "models/late_probe.h"
#include "models/readings.h"

namespace precog::models {

// Calls are failing, or missing the deadline.
struct Fault {
  std::string cause;
  Instant began;     // For a silence, when the probe was sent.
  Instant fails_at;  // When the first call failed.
  bool is_silence = false;
};

// What really happened to a shard, from its samples alone. No parameter of the model bears on it.
class GroundTruth {
 public:
  // A late probe that has just ended.
  struct Ending {
    LateProbe::Stall stall;
    bool confirmed = false;
    // Unset when the contact was lost, or the agent was held up and did not see.
    std::optional<bool> outlasted;
  };

  explicit GroundTruth(Duration deadline) : readings_{.deadline = deadline} {}

  void observe(Instant now, const Sample& sample);

  // Each fault is listed under the widest scope that it takes, where reads stand for all calls.
  const Fault* fault(Scope scope) const;
  bool any_fault() const { return silence_ || !stated_scopes_.empty(); }
  const std::optional<LateProbe>& probe() const { return probe_; }
  const std::optional<Ending>& ending() const { return ending_; }
  const Readings& readings() const { return readings_; }

 private:
  void take(Instant now, const ProbePending& silence);
  void take(Instant now, const ProbeReply& answer);
  void take(Instant now, const ConnectionStatus& contact);
  void judge_silence(Instant now);
  void judge_statements(Instant now);

  Readings readings_;
  ConnectionStatus contact_;
  bool reached_ = false;
  WriteProbe write_probe_ = WriteProbe::unavailable;

  std::optional<LateProbe> probe_;
  Instant probe_sent_at_;
  std::optional<Instant> confirmed_at_;
  std::optional<Ending> ending_;
  std::optional<Fault> silence_;

  // The faults that the server states outright, and the limits that it has hit.
  Scopes stated_scopes_;
  std::array<Fault, all_scopes.size()> stated_;
};

// Whether `scope` is one under which a fault or a cut of these scopes is listed.
inline bool is_listed(Scopes scopes, Scope scope) {
  return scopes.has(Scope::reads) ? scope == Scope::reads : scopes.has(scope);
}

// A cut proves right if a fault that it covers comes while it stands.
inline bool covers(Scopes cut, Scope fault) { return cut.has(Scope::reads) || cut.covers(fault); }

}  // namespace precog::models
