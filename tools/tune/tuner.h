#pragma once

#include "tools/tune/search.h"

namespace precog::tune {

struct DataSplit {
  RecordingWeights fitted;
  RecordingWeights held_out;
};

// Divides each recording into nine ranges of time, and holds out one of each three.
DataSplit split_by_time(const LateProbeLog& late_probes, std::size_t recordings,
                        std::uint64_t seed);

struct TuningResult {
  enum class Outcome : std::uint8_t { improved, no_gain, too_little_data };

  Outcome outcome = Outcome::too_little_data;
  Parameters current;
  Parameters found;
  // The scores on the held-out ranges, from a replay of every sample.
  Score before;
  Score after;

  const Parameters& chosen() const { return outcome == Outcome::improved ? found : current; }
};

// Tuning needs this many timeouts and needless cuts in total, on each side of the split.
inline constexpr int fewest_tuning_examples = 3;

TuningResult tune(const std::vector<Recording>& recordings, const LateProbeLog& late_probes,
                  const DataSplit& split, const Parameters& current,
                  std::optional<Duration> deadline, const TuningGoal& goal,
                  const Notify& progress = ignore);

}  // namespace precog::tune
