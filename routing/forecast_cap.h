#pragma once

#include <precog/verdict.h>

#include <algorithm>
#include <map>
#include <string>

#include "common/random.h"
#include "common/time.h"

namespace precog::routing {

// Forecasts can be wrong together, as when every shard saves on the hour, and the fallback cannot
// take them all. The first to come are honoured; another gets a freed place when it is renewed.
class ForecastCap {
 public:
  ForecastCap(double share, std::size_t shards) : share_{share} { resize(shards); }

  void resize(std::size_t shards) {
    places_ =
        std::max<std::size_t>(1, static_cast<std::size_t>(share_ * static_cast<double>(shards)));
  }

  // Whether to act on this, the latest verdict about `shard`.
  bool honours(const std::string& shard, const Verdict& verdict, Instant now) {
    lapses_at_.erase(shard);
    if (verdict.state != State::cut || !verdict.forecast || verdict.shadow) return true;
    if (now >= first_lapse_) {
      std::erase_if(lapses_at_, [&](const auto& place) { return place.second <= now; });
      first_lapse_ = Instant::max();
      for (const auto& [holder, lapse] : lapses_at_) first_lapse_ = std::min(first_lapse_, lapse);
    }
    if (lapses_at_.size() >= places_) return false;
    lapses_at_[shard] = now + std::min(verdict.lease, max_lease);
    first_lapse_ = std::min(first_lapse_, lapses_at_[shard]);
    return true;
  }

 private:
  double share_;
  std::size_t places_ = 1;
  std::map<std::string, Instant> lapses_at_;
  Instant first_lapse_ = Instant::max();  // No place lapses before this.
};

}  // namespace precog::routing
