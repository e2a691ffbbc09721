#pragma once

#include "tools/report/chart.h"
#include "tools/tune/replay.h"

namespace precog::tune {

// Draws the signals and verdicts around each event. It reads the recordings again.
std::vector<report::Timeline> draw_timelines(const std::vector<Recording>& recordings,
                                             const ReplayOverrides& overrides,
                                             const std::vector<ReplayEvent>& events);

}  // namespace precog::tune
