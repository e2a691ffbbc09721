#pragma once

#include <map>

#include "models/ground_truth.h"
#include "tools/tune/recordings.h"

namespace precog::tune {

using models::Fault;
using models::GroundTruth;

// A fault, merged with any that followed closely, and when it was warned of and cut.
struct Incident {
  Fault fault;
  Instant ended;
  std::optional<Instant> cut_at;
  std::optional<Instant> warned_at;

  bool missed() const { return !cut_at || *cut_at > fault.fails_at; }
  Duration lead() const { return missed() ? 0us : fault.fails_at - *cut_at; }
};

struct ScoredCut {
  std::string cause;
  Instant began;
  Instant ended;
  double seconds = 0;  // Weighted by the fraction that was cut.
  bool right = false;  // Whether a fault that it covers occurred during it.
};

// One of ten equal ranges of the risk that the model stated during late probes.
struct RiskBin {
  double count = 0;
  double risk_sum = 0;
  double outlasted = 0;
};
using Calibration = std::array<RiskBin, 10>;

// The totals of a replay, whose size does not grow with the trace. Incidents and cuts are weighted
// by the time at which they began.
struct Score {
  struct Incidents {
    double count = 0;
    double missed = 0;
    // The weight of each lead time, to three figures, among the incidents cut in time.
    std::map<Duration, double> leads;

    std::optional<Duration> median_lead() const;
    void add(const Incidents& other);
  };

  double shard_days = 0;
  std::map<std::string, Incidents> by_cause;
  double right_cuts = 0;
  double needless_cuts = 0;
  double needless_seconds = 0;
  Calibration calibration;

  double timeouts = 0;  // Stall and overload incidents, the only ones that parameters affect.
  double earliness_sum = 0;
  int tuning_examples = 0;  // The unweighted count of timeouts and needless cuts.

  void add(const Incident& incident, Duration deadline, double weight);
  void add(const ScoredCut& cut, double weight);
  void add(const Score& other);

  Incidents incidents() const;
  double needless_per_day() const { return shard_days > 0 ? needless_cuts / shard_days : 0; }
  // The mean share of the deadline that was left when a timeout was cut.
  double earliness() const { return timeouts > 0 ? earliness_sum / timeouts : 0; }
};

// The time ranges of one recording that count towards a score, and their weights.
struct TimeWeights {
  struct Range {
    Instant from = Instant::min();
    Instant to = Instant::max();
    double weight = 1;
  };
  std::vector<Range> ranges;

  static TimeWeights whole(double weight = 1) { return {{{.weight = weight}}}; }
  double at(Instant time) const;
  double days(Instant from, Instant to) const;
};

// Rounds to three significant figures.
double three_figures(double value);

}  // namespace precog::tune
