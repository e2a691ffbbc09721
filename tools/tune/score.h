#pragma once

#include <map>

#include "models/ground_truth.h"
#include "tools/tune/recordings.h"

namespace precog::tune {

using models::Fault;
using models::GroundTruth;

// A fault, with those that followed hard on it, and how it was met.
struct Incident {
  Fault fault;
  Instant ended;
  std::optional<Instant> cut_at;
  std::optional<Instant> warned_at;

  bool missed() const { return !cut_at || *cut_at > fault.fails_at; }
  Duration lead() const { return missed() ? 0us : fault.fails_at - *cut_at; }
};

struct Cut {
  std::string cause;
  Instant began;
  Instant ended;
  double seconds = 0;  // Weighted by the fraction that was cut.
  bool right = false;  // Whether a fault that it covers came while it stood.
};

// The risks that were stated during late probes, in ten equal bins.
struct RiskBin {
  double count = 0;
  double risk_sum = 0;
  double outlasted = 0;
};
using Calibration = std::array<RiskBin, 10>;

// Totals, of a size that does not grow with the trace. Each thing counts with its weight.
struct Score {
  struct Incidents {
    double count = 0;
    double missed = 0;
    std::map<Duration, double> leads;  // Of those cut in time, to three figures.

    std::optional<Duration> median_lead() const;
    void add(const Incidents& other);
  };

  double shard_days = 0;
  std::map<std::string, Incidents> by_cause;
  double right_cuts = 0;
  double needless_cuts = 0;
  double needless_seconds = 0;
  Calibration calibration;

  double silences = 0;  // Incidents of the kind that parameters bear on.
  double earliness_sum = 0;
  int lessons = 0;  // Those and the needless cuts, unweighted.

  void add(const Incident& incident, Duration deadline, double weight);
  void add(const Cut& cut, double weight);
  void add(const Score& other);

  Incidents incidents() const;
  double needless_per_day() const { return shard_days > 0 ? needless_cuts / shard_days : 0; }
  // The mean share of the deadline that was left when a silence was cut.
  double earliness() const { return silences > 0 ? earliness_sum / silences : 0; }
};

// The times of one recording that count, and for how much.
struct Weights {
  struct Range {
    Instant from = Instant::min();
    Instant to = Instant::max();
    double weight = 1;
  };
  std::vector<Range> ranges;

  static Weights whole(double weight = 1) { return {{{.weight = weight}}}; }
  double at(Instant time) const;
  double days(Instant from, Instant to) const;
};

// Rounds to that many significant figures.
double three_figures(double value);

}  // namespace precog::tune
