#pragma once

#include <deque>

#include "models/assessment.h"
#include "models/sample.h"

namespace precog::models {

// For a replica, measures staleness by replication offsets, because its link stays "up" while its
// primary is frozen. Only the primary's offsets give a bound: a replica whose own offset rises may
// be any distance behind. For a primary, warns when its replicas need repeated full syncs.
class ReplicationMonitor {
 public:
  void observe(Instant now, const Info& info, const Info& earlier);
  // The primary had written no further than `offset` at the time `at`.
  void observe_primary(Instant at, std::int64_t offset);
  // Call on every tick, so that the bound keeps growing while INFO does not come.
  void advance(Instant now);

  const std::optional<Replica>& replica() const { return replica_; }
  const Assessment& assessment() const { return assessment_; }

 private:
  struct TimedOffset {
    Instant at;
    std::int64_t offset;
  };

  bool primary_is_watched(Instant now) const;
  void observe_as_primary(Instant now, const Info& info, const Info& earlier);
  void observe_as_replica(Instant now, const Info& info, const Info& earlier);

  std::deque<TimedOffset>
      pending_offsets_;  // The primary's offsets that the replica has yet to reach.
  std::optional<Instant> primary_seen_at_;
  std::optional<Instant> caught_up_at_;  // The replica has every write made before this time.
  // When it was last seen to follow its primary: the same, or else when its own offset last rose.
  std::optional<Instant> followed_at_;
  double recent_full_syncs_ = 0;
  Instant observed_at_{};
  std::optional<Replica> replica_;
  Assessment assessment_;
};

}  // namespace precog::models
