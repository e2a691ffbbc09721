#pragma once

#include <span>
#include <vector>

#include "tools/drill/results.pb.h"
#include "tools/drill/trial_history.h"

namespace precog::drill {

inline constexpr Duration story_step = 100ms;

// The time that a caller waited beyond a healthy round trip to whoever answered.
Duration wasted_wait(const CallRecord& record);

// The figures of one trial, and its timeline (`story`).
ScenarioResult score(const TrialHistory& history);

// The median and extremes of each figure over some repeats. Other fields come from the first.
ScenarioResult summarise(std::span<const ScenarioResult> repeats);

}  // namespace precog::drill
