#pragma once

#include "tools/tune/score.h"

namespace precog::tune {

// Told of each outcome once it is known. Any of these may be left empty.
struct Audience {
  std::function<void(Instant, const Verdict&)> on_headline;
  std::function<void(const Incident&)> on_incident;
  std::function<void(const Cut&)> on_cut;
};

// Holds one shard's verdicts against what really happened. An incident or a cut counts whole, with
// the weight of the moment at which it began.
class Scorer {
 public:
  Scorer(Instant start, Duration deadline, const Weights& weights, Score& score, Audience audience);

  // `verdict` is the one that followed the sample.
  void observe(Instant now, const Sample& sample, const Verdict& verdict);
  // For a verdict that came without a sample.
  void judge(Instant now, const Verdict& verdict);
  // A cut that still stands and has met no fault is neither right nor needless.
  void end();

  const GroundTruth& ground_truth() const { return ground_truth_; }

 private:
  // Of the faults and cuts that are listed under one scope.
  struct Track {
    std::optional<Incident> incident;
    bool failing = false;
    std::optional<Cut> cut;
    bool unseen = false;  // Whether the agent missed the end of a stall that this cut was for.
    std::optional<Instant> covered_since;  // By a cut of this scope or a wider one.
  };

  void note_risks(Instant now, const Sample& sample, const Verdict& verdict);
  void follow_faults(Instant now);
  void follow_fault(Instant now, Scope scope);
  void follow_cut(Instant now, Scope scope, const Verdict& verdict);
  void close_incident(Track& track);
  void close_cut(Instant now, Track& track);
  Track& track(Scope scope) { return tracks_[static_cast<std::size_t>(scope)]; }

  Instant start_;
  Duration deadline_;
  const Weights& weights_;
  Score& score_;
  Audience audience_;
  GroundTruth ground_truth_;

  std::array<Track, all_scopes.size()> tracks_;
  bool calm_ = true;  // Whether every track is empty.
  std::optional<Verdict> headline_;
  std::optional<Instant> warned_since_;
  Instant last_;
  double fraction_ = 0;
  Calibration stated_;  // During the probe that is late now.
};

}  // namespace precog::tune
