#pragma once

#include "tools/tune/tuner.h"

// The self-contained HTML pages that --report writes.
namespace precog::tune {

std::string replay_page(const std::vector<Recording>& recordings, const Variation& overrides,
                        const Replay& result);

std::string tuning_page(const std::vector<Recording>& recordings, const Excerpts& late_probes,
                        const Split& split, const Tuning& tuning, std::optional<Duration> deadline,
                        const Goal& goal);

}  // namespace precog::tune
