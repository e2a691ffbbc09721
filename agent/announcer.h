#pragma once

#include <precog/verdict.h>

#include "agent/clock.h"

namespace precog::agent {

// Decides which of one shard's verdicts are worth publishing, and signs them.
class Announcer {
 public:
  // `identity` holds the fields that the agent adds, apart from the lease and the sequence.
  explicit Announcer(Verdict identity) : last_{std::move(identity)} {}

  // News goes out at once. A cut is repeated to renew its lease, and a warning for its figures.
  const Verdict* consider(Instant now, const Verdict& verdict);
  const Verdict& last() const { return last_; }

 private:
  bool worth_sending(Duration since_last, const Verdict& verdict) const;

  Verdict last_;
  Instant sent_at_{};
};

}  // namespace precog::agent
