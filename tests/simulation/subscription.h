#pragma once

#include <functional>

#include "subscription/subscriber.h"
#include "tests/simulation/network.h"

namespace precog::simulation {

// The product's Subscriber on the simulated network, driven as a Subscription's thread drives it.
class SimulatedSubscription {
 public:
  using Listener = std::function<void(const Verdict&)>;

  SimulatedSubscription(Environment& env, Checker& checker, const Machine& machine,
                        const std::vector<const Machine*>& agents,
                        const std::vector<std::string>& shards, Listener listener);

  // Does all that is due in this step, and passes each new verdict to the listener.
  void advance();
  // Chooses an agent again, and keeps the stream that it has until that one answers.
  void resubscribe() { subscriber_.resubscribe(shards_); }
  std::optional<Verdict> verdict(const std::string& shard) const {
    return subscriber_.table().find(shard);
  }

 private:
  void notify(const std::vector<Verdict>& verdicts) const;

  const Environment& env_;
  const std::vector<std::string> shards_;
  const Listener listener_;
  SimulatedTransport transport_;
  Subscriber subscriber_;
};

}  // namespace precog::simulation
