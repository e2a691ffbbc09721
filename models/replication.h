#pragma once

#include <deque>

#include "models/assessment.h"
#include "models/sample.h"

namespace precog::models {

// Judges a replica's copy by offsets, since its link stays "up" while its primary is frozen, and
// notices a primary whose replicas keep starting over.
class Replication {
 public:
  void observe(Instant now, const Info& info, const Info& earlier);
  void observe_primary(Instant now, std::int64_t offset);

  const std::optional<Replica>& replica() const { return replica_; }
  const Assessment& finding() const { return finding_; }

 private:
  struct Mark {
    Instant at;
    std::int64_t offset;
  };

  void observe_as_primary(Instant now, const Info& info, const Info& earlier);
  void observe_as_replica(Instant now, const Info& info, const Info& earlier);

  std::deque<Mark> unreached_;  // Offsets that the primary has had and the replica has not.
  std::optional<Instant> primary_seen_at_;
  std::optional<Instant> in_step_at_;  // The replica has all that was written before this.
  double recent_full_syncs_ = 0;
  Instant observed_at_{};
  std::optional<Replica> replica_;
  Assessment finding_;
};

}  // namespace precog::models
