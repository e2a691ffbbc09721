#pragma once

#include <precog/gate.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "common/descriptor.h"
#include "routing/shard_policy.h"

namespace precog {

// Makes a ShardPolicy thread-safe, and tells waiting calls and listeners when it changes.
class ShardGate::Impl {
 public:
  // `options` must outlive this.
  Impl(ShardGate& gate, std::string name, const GateOptions& options);

  // Calls `use` with the policy under the lock, and then publishes what it changed.
  template <typename Use>
  auto update(Use use) {
    Lock lock{mutex_};
    if constexpr (std::is_void_v<decltype(use(policy_))>) {
      use(policy_);
      publish(lock);
    } else {
      const auto result = use(policy_);
      publish(lock);
      return result;
    }
  }

  // Blocks a held call until `until`, or until calls of its scope are no longer held.
  void wait_while_held(Scope scope, Instant until);

 private:
  friend class ShardGate;
  using Lock = std::unique_lock<std::mutex>;

  void publish(Lock& lock);
  void publish_cut(Scopes scopes);
  void call_listeners(Lock& lock);

  ShardGate& gate_;
  const std::string name_;
  const GateOptions& options_;
  std::atomic<bool> has_cut_event_{false};  // Once this is set, `cut_event_` needs no lock.
  std::atomic<bool> data_lost_{false};

  std::mutex mutex_;  // Guards the rest.
  routing::ShardPolicy policy_;
  Descriptor cut_event_;
  std::condition_variable hold_ended_;
  Scopes published_cut_;
  std::array<bool, 2> published_trips_{};  // For reads, and for writes.
  std::deque<std::function<void()>> notifications_;
  bool calling_listeners_ = false;
};

}  // namespace precog
