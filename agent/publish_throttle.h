#pragma once

#include <precog/verdict.h>

#include "common/time.h"

namespace precog::agent {

// The wall clock's time, raised if need be to exceed every earlier result. A shard that leaves and
// returns restarts its sequence numbers, and so needs a later epoch.
std::uint64_t next_epoch();

// Decides which of one shard's verdicts are worth publishing, and adds to them the shard's
// identity, a lease and a sequence number.
class PublishThrottle {
 public:
  // `identity` holds the fields that the agent adds, apart from the lease and the ordering.
  explicit PublishThrottle(Verdict identity, std::uint64_t epoch = next_epoch());

  // Returns the verdict to publish, or null. A change goes out at once. A cut is repeated to renew
  // its lease, and a warning to update its figures.
  const Verdict* consider(Instant now, const Verdict& verdict);
  // Updates the aliases and settings. If any differs, the next verdict is published. The shard's
  // name and the epoch stay.
  void identify(const Verdict& identity);
  const Verdict& last() const { return last_; }

 private:
  bool worth_sending(Duration since_last, const Verdict& verdict) const;

  Verdict last_;
  Instant sent_at_{};
  bool must_send_ = true;
};

}  // namespace precog::agent
