#pragma once

#include "tools/tune/search.h"

namespace precog::tune {

struct Split {
  Selection fitted;
  Selection held_out;
};

// Divides each recording into nine ranges of time, and holds out one of each three.
Split split_by_time(const Excerpts& excerpts, std::size_t recordings, std::uint64_t seed);

struct Tuning {
  enum class Result : std::uint8_t { improved, no_gain, too_little_data };

  Result result = Result::too_little_data;
  Parameters current;
  Parameters found;
  // By the real engine over every sample, counting the held-out ones alone.
  Score before;
  Score after;

  const Parameters& chosen() const { return result == Result::improved ? found : current; }
};

// Fewer stall incidents and needless cuts than this, on either side of the split, are too few.
inline constexpr int fewest_lessons = 3;

Tuning tune(const std::vector<Recording>& recordings, const Excerpts& excerpts, const Split& split,
            const Parameters& current, std::optional<Duration> deadline, const Goal& goal,
            const Notify& progress = ignore);

}  // namespace precog::tune
