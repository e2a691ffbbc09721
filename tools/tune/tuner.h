#pragma once

#include "tools/tune/search.h"

namespace precog::tune {

struct Split {
  Selection fitted;
  Selection held_out;
};

// Divides each recording into nine ranges of time, and holds out one of each three.
Split split_by_time(const Excerpts& late_probes, std::size_t recordings, std::uint64_t seed);

struct Tuning {
  enum class Result : std::uint8_t { improved, no_gain, too_little_data };

  Result result = Result::too_little_data;
  Parameters current;
  Parameters found;
  // The scores on the held-out ranges, from a replay of every sample.
  Score before;
  Score after;

  const Parameters& chosen() const { return result == Result::improved ? found : current; }
};

// Tuning needs this many timeouts and needless cuts in total, on each side of the split.
inline constexpr int fewest_tuning_examples = 3;

Tuning tune(const std::vector<Recording>& recordings, const Excerpts& late_probes,
            const Split& split, const Parameters& current, std::optional<Duration> deadline,
            const Goal& goal, const Notify& progress = ignore);

}  // namespace precog::tune
