#pragma once

#include <precog/subscription.h>

#include <condition_variable>
#include <mutex>

#include "common/time.h"

namespace precog::lab {

// A subscriber that keeps every change of headline, so that a short one cannot be missed.
class Watcher {
 public:
  using Condition = std::function<bool(const Verdict&)>;

  struct Change {
    Instant at;
    Verdict verdict;
  };

  explicit Watcher(const SubscriptionOptions& options);

  // The next change that meets `condition`, passing over those before it. Throws, listing the
  // changes so far, if none comes in time.
  Change await(const Condition& condition,
               std::chrono::milliseconds timeout = std::chrono::seconds{30});
  Change await(State state, std::string_view cause = {});

  std::vector<Change> changes() const;
  const Subscription& subscription() const { return subscription_; }

 private:
  void note(const Verdict& verdict);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Change> changes_;
  std::size_t awaited_ = 0;
  Subscription subscription_;
};

}  // namespace precog::lab
