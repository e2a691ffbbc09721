#pragma once

#include "tools/tune/excerpts.h"

namespace precog::tune {

struct Goal {
  double budget = 1;  // Needless cuts for each shard-day.
  std::uint64_t seed = 1;
  // What else the parameters must satisfy, if anything. It is called from several threads.
  std::function<bool(const Parameters&)> admits;

  double needless_over_budget(const Score& score) const {
    return std::max(score.needless_cuts - budget * score.shard_days, 0.0);
  }
  // Without time for even one needless cut, seeing none does not show that there is room for more.
  bool can_vouch_for_haste(const Score& score) const { return budget * score.shard_days >= 1; }
};

// `current`, with the tail of each kind of stall fitted to the selected ones.
Parameters fit_tails(const Excerpts& excerpts, const Selection& selection, Parameters current);

// The parameters with, in this order: no more misses than `current`, the fewest needless cuts over
// the budget, the earliest cuts, and the least change. The result does not depend on the cores.
Parameters search(const Excerpts& excerpts, const Selection& selection, const Parameters& current,
                  const Goal& goal, const Notify& progress);

// The scores on the way from cutting every late probe, through `parameters`, to the latest cuts.
std::vector<Score> trade_off(const Excerpts& excerpts, const Selection& selection,
                             const Parameters& parameters);

}  // namespace precog::tune
