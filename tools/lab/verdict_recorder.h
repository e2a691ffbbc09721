#pragma once

#include <precog/subscription.h>

#include <condition_variable>
#include <mutex>

#include "common/time.h"

namespace precog::lab {

// A subscriber that records every change of a verdict's headline, so that a brief one is not
// missed.
class VerdictRecorder {
 public:
  using Condition = std::function<bool(const Verdict&)>;

  struct Change {
    Instant at;
    Verdict verdict;
  };

  explicit VerdictRecorder(const SubscriptionOptions& options);

  // Returns the next change that meets `condition`, skipping those before it. If none comes in
  // time, it throws an error that lists the changes so far.
  Change await(const Condition& condition, std::chrono::milliseconds timeout = 30s);
  Change await(State state, std::string_view cause = {});

  std::vector<Change> changes() const;
  const Subscription& subscription() const { return subscription_; }

 private:
  void record(const Verdict& verdict);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Change> changes_;
  std::size_t awaited_ = 0;
  Subscription subscription_;
};

}  // namespace precog::lab
