#pragma once

#include "tools/tune/tuner.h"

// Each is one HTML page that stands alone.
namespace precog::tune {

std::string replay_page(const std::vector<Recording>& recordings, const Variation& variation,
                        const Replay& result);

std::string tuning_page(const std::vector<Recording>& recordings, const Excerpts& excerpts,
                        const Split& split, const Tuning& tuning, std::optional<Duration> deadline,
                        const Goal& goal);

}  // namespace precog::tune
