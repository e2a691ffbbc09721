#pragma once

#include <algorithm>
#include <array>

#include "common/time.h"

namespace precog::models {

// The longest duration noted in the last five seconds.
class RecentPeak {
 public:
  void note(Instant now, Duration value) {
    const auto second = now.time_since_epoch() / 1s;
    Slot& slot = slots_[static_cast<std::size_t>(second) % slots_.size()];
    slot = {second, slot.second == second ? std::max(slot.peak, value) : value};
  }

  Duration at(Instant now) const {
    Duration peak{};
    for (const Slot& slot : slots_) {
      const bool recent = now.time_since_epoch() / 1s - slot.second < std::ssize(slots_);
      if (recent) peak = std::max(peak, slot.peak);
    }
    return peak;
  }

 private:
  struct Slot {
    Duration::rep second = 0;
    Duration peak{};
  };
  std::array<Slot, 5> slots_;
};

}  // namespace precog::models
