#pragma once

#include "tools/tune/late_probe_log.h"

namespace precog::tune {

struct TuningGoal {
  double budget = 1;  // The needless cuts to allow per shard-day.
  std::uint64_t seed = 1;
  // An optional further constraint on the parameters. It is called from several threads.
  std::function<bool(const Parameters&)> admits;

  double needless_over_budget(const Score& score) const {
    return std::max(score.needless_cuts - budget * score.shard_days, 0.0);
  }
  // Whether there is enough data to justify earlier cuts. If the budget does not allow even one
  // needless cut in this much time, seeing none proves nothing.
  bool can_justify_earlier_cuts(const Score& score) const { return budget * score.shard_days >= 1; }
};

// Returns `current` with the tail of each kind of stall fitted to the selected stalls.
Parameters fit_tails(const LateProbeLog& late_probes, const RecordingWeights& selection,
                     Parameters current);

// Finds the parameters with, in order of priority: no more misses than `current`, the fewest
// needless cuts over the budget, the earliest cuts, and the least change. The result does not
// depend on the number of cores.
Parameters search(const LateProbeLog& late_probes, const RecordingWeights& selection,
                  const Parameters& current, const TuningGoal& goal, const Notify& progress);

// The scores along a path of parameters that runs from cutting every late probe, through
// `parameters`, to cutting as late as possible.
std::vector<Score> trade_off(const LateProbeLog& late_probes, const RecordingWeights& selection,
                             const Parameters& parameters);

}  // namespace precog::tune
