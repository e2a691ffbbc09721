#pragma once

#include <deque>

#include "models/assessment.h"
#include "models/sample.h"

namespace precog::models {

// For a replica, measures staleness by replication offsets, because its link stays "up" while its
// primary is frozen. For a primary, warns when its replicas need repeated full syncs.
class ReplicationMonitor {
 public:
  void observe(Instant now, const Info& info, const Info& earlier);
  void observe_primary(Instant now, std::int64_t offset);

  const std::optional<Replica>& replica() const { return replica_; }
  const Assessment& assessment() const { return assessment_; }

 private:
  struct TimedOffset {
    Instant at;
    std::int64_t offset;
  };

  void observe_as_primary(Instant now, const Info& info, const Info& earlier);
  void observe_as_replica(Instant now, const Info& info, const Info& earlier);

  std::deque<TimedOffset>
      pending_offsets_;  // The primary's offsets that the replica has yet to reach.
  std::optional<Instant> primary_seen_at_;
  std::optional<Instant> caught_up_at_;  // The replica has every write made before this time.
  double recent_full_syncs_ = 0;
  Instant observed_at_{};
  std::optional<Replica> replica_;
  Assessment assessment_;
};

}  // namespace precog::models
