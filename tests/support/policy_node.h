#pragma once

#include "routing/route.h"

namespace precog::test {

// A node that is only its policy: it has no connections and no lock.
class PolicyNode : public routing::Node {
 public:
  explicit PolicyNode(const GateOptions& options, std::uint32_t seed = 1) : policy{options, seed} {}
  PolicyNode() : PolicyNode{GateOptions{}} {}
  virtual ~PolicyNode() = default;

  Permit admit(const Intent& intent, Instant deadline, Hold& hold, Instant now) override {
    return policy.admit(intent, deadline, hold, now);
  }
  std::optional<Duration> retry_after(const Intent& intent, Attempt last, int failures,
                                      Instant deadline, Instant now) override {
    return policy.retry_after(intent, last, failures, deadline, now);
  }
  std::optional<Replica> replica(Instant now) const override { return policy.replica(now); }
  bool data_lost() const override { return policy.data_lost(); }
  bool deposed() const override { return policy.deposed(); }

  routing::ShardPolicy policy;
};

}  // namespace precog::test
