#pragma once

#include "tools/report/chart.h"
#include "tools/tune/replay.h"

namespace precog::tune {

// For each episode, the signals and verdicts around it. It reads the recordings once more.
std::vector<report::Timeline> draw_timelines(const std::vector<Recording>& recordings,
                                             const Variation& variation,
                                             const std::vector<Episode>& episodes);

}  // namespace precog::tune
