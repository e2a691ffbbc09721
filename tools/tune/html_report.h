#pragma once

#include "tools/tune/tuner.h"

// The self-contained HTML pages that --report writes.
namespace precog::tune {

std::string replay_page(const std::vector<Recording>& recordings, const ReplayOverrides& overrides,
                        const ReplayResult& result);

std::string tuning_page(const std::vector<Recording>& recordings, const LateProbeLog& late_probes,
                        const DataSplit& split, const TuningResult& tuning,
                        std::optional<Duration> deadline, const TuningGoal& goal);

}  // namespace precog::tune
