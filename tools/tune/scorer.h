#pragma once

#include <utility>

#include "tools/tune/score.h"

namespace precog::tune {

// Called with each outcome once it is known. Any of these may be left empty.
struct ScorerCallbacks {
  std::function<void(Instant, const Verdict&)> on_headline;
  std::function<void(const Incident&)> on_incident;
  std::function<void(const ScoredCut&)> on_cut;
};

// Scores one shard's verdicts against the ground truth. An incident or a cut is never split: all of
// it gets the weight of the moment at which it began.
class Scorer {
 public:
  Scorer(Instant start, Duration deadline, const TimeWeights& weights, Score& score,
         ScorerCallbacks callbacks);

  // `verdict` is the one that followed the sample.
  void observe(Instant now, const Sample& sample, const Verdict& verdict);
  // For a verdict that changed without a sample.
  void observe_verdict(Instant now, const Verdict& verdict);
  // Closes what is still open. An open cut that has met no fault counts as neither right nor
  // needless.
  void end();

  const GroundTruth& ground_truth() const { return ground_truth_; }

 private:
  // The open incident and cut that are listed under one scope.
  struct ScopeState {
    std::optional<Incident> incident;
    bool failing = false;
    std::optional<ScoredCut> cut;
    // Whether the agent missed the end of a stall that this cut was for.
    bool outcome_unknown = false;
    // Since when a cut of this scope or a wider one has been in force.
    std::optional<Instant> covered_since;
  };

  void note_risks(Instant now, const Sample& sample, const Verdict& verdict);
  void update_incidents(Instant now);
  void update_incident(Instant now, Scope scope);
  void update_cut(Instant now, Scope scope, const Verdict& verdict);
  void close_incident(ScopeState& state);
  void close_cut(Instant now, ScopeState& state);
  ScopeState& state_of(Scope scope) { return scopes_[std::to_underlying(scope)]; }

  Instant start_;
  Duration deadline_;
  const TimeWeights& weights_;
  Score& score_;
  ScorerCallbacks callbacks_;
  GroundTruth ground_truth_;

  std::array<ScopeState, all_scopes.size()> scopes_;
  bool idle_ = true;  // Whether no scope has an open incident or cut.
  std::optional<Verdict> headline_;
  std::optional<Instant> warned_since_;
  Instant last_;
  double fraction_ = 0;
  Calibration stated_;  // The risks stated during the probe that is late now.
};

}  // namespace precog::tune
