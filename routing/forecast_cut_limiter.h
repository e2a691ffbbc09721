#pragma once

#include <precog/verdict.h>

#include <algorithm>
#include <map>
#include <string>

#include "common/time.h"

namespace precog::routing {

// Limits how many forecast cuts are obeyed at once. Forecasts can come together, as when every
// shard saves on the hour, and the fallback cannot take them all. The first to come are obeyed.
// When one of those ends, the next other cut to be renewed takes its place.
class ForecastCutLimiter {
 public:
  ForecastCutLimiter(double share, std::size_t shards) : share_{share} { resize(shards); }

  void resize(std::size_t shards) {
    limit_ =
        std::max<std::size_t>(1, static_cast<std::size_t>(share_ * static_cast<double>(shards)));
  }

  // Whether to act on the forecast cuts of this, the latest verdict about `shard`.
  bool honours(const std::string& shard, const Verdict& verdict, Instant now) {
    lapses_at_.erase(shard);
    const bool forecast =
        verdict.forecast || std::ranges::any_of(verdict.other_cuts, &OtherCut::forecast);
    if (verdict.state != State::cut || !forecast || verdict.shadow) return true;
    if (now >= first_lapse_) {
      std::erase_if(lapses_at_, [&](const auto& entry) { return entry.second <= now; });
      first_lapse_ = Instant::max();
      for (const auto& [name, lapse] : lapses_at_) first_lapse_ = std::min(first_lapse_, lapse);
    }
    if (lapses_at_.size() >= limit_) return false;
    lapses_at_[shard] = now + std::min(verdict.lease, max_lease);
    first_lapse_ = std::min(first_lapse_, lapses_at_[shard]);
    return true;
  }

 private:
  double share_;
  std::size_t limit_ = 1;
  std::map<std::string, Instant> lapses_at_;
  Instant first_lapse_ = Instant::max();  // No obeyed cut lapses before this.
};

}  // namespace precog::routing
