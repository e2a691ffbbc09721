#pragma once

#include <precog/gate.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "client/gate/pollable_flag.h"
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
  // Polls as readable while the server is deposed, or is -1 for lack of descriptors.
  int deposed_descriptor() { return is_deposed_.descriptor(); }

 private:
  friend class ShardGate;
  using Lock = std::unique_lock<std::mutex>;

  void publish(Lock& lock);
  void publish_cut();
  void call_listeners(Lock& lock);

  ShardGate& gate_;
  const std::string name_;
  const GateOptions& options_;
  PollableFlag reads_are_cut_;
  PollableFlag is_deposed_;
  std::atomic<bool> data_lost_{false};

  std::mutex mutex_;  // Guards the rest.
  routing::ShardPolicy policy_;
  std::condition_variable hold_ended_;
  Scopes published_cut_;
  bool published_deposed_ = false;
  std::array<bool, 2> published_trips_{};  // For reads, and for writes.
  std::deque<std::function<void()>> notifications_;
  bool calling_listeners_ = false;
};

}  // namespace precog
