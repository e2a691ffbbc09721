#include "tests/simulation/subscription.h"

#include <precog/subscription.h>

#include <utility>

namespace precog::simulation {

SimulatedSubscription::SimulatedSubscription(Environment& env, Checker& checker,
                                             const Machine& machine,
                                             const std::vector<const Machine*>& agents,
                                             const std::vector<std::string>& shards,
                                             Listener listener)
    : env_{env},
      shards_{shards},
      listener_{std::move(listener)},
      transport_{env, checker, machine, agents},
      subscriber_{transport_, {shards, SubscriptionOptions{}.heartbeat}, env.rng.seed()} {}

void SimulatedSubscription::advance() {
  for (bool more = true; more;) {
    const auto event = transport_.next(subscriber_.next_due());
    if (event) notify(subscriber_.handle(*event, env_.now));
    notify(subscriber_.expire(env_.now));
    subscriber_.dial(env_.now);
    more = event.has_value();
  }
}

void SimulatedSubscription::notify(const std::vector<Verdict>& verdicts) const {
  for (const Verdict& verdict : verdicts) listener_(verdict);
}

}  // namespace precog::simulation
