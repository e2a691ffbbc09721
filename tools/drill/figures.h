#pragma once

#include <span>
#include <vector>

#include "tools/drill/history.h"
#include "tools/drill/results.pb.h"

namespace precog::drill {

inline constexpr Duration story_step = 100ms;

// The time that a caller waited beyond a healthy round trip to whoever answered.
Duration wasted_wait(const Record& record);

// The figures and the story of one trial.
Result score(const History& history);

// The medians and extremes of some repeats, with all else from the first.
Result summarise(std::span<const Result> repeats);

}  // namespace precog::drill
