#pragma once

#include <precog/verdict.h>

#include "common/clock.h"

namespace precog::agent {

// The wall clock's time, but later than any before it in this process: a shard that leaves and
// returns starts its sequence again.
std::uint64_t next_epoch();

// Decides which of one shard's verdicts are worth publishing, and signs them.
class PublishThrottle {
 public:
  // `identity` holds the fields that the agent adds, apart from the lease and the ordering.
  explicit PublishThrottle(Verdict identity, std::uint64_t epoch = next_epoch());

  // News goes out at once. A cut is repeated to renew its lease, and a warning for its figures.
  const Verdict* consider(Instant now, const Verdict& verdict);
  // If anything differs, the next verdict is news. The shard's name and the epoch stay.
  void identify(const Verdict& identity);
  const Verdict& last() const { return last_; }

 private:
  bool worth_sending(Duration since_last, const Verdict& verdict) const;

  Verdict last_;
  Instant sent_at_{};
  bool must_send_ = true;
};

}  // namespace precog::agent
