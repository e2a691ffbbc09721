#pragma once

#include <precog/gate.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "common/descriptor.h"
#include "routing/shard_policy.h"

namespace precog {

// Gives a ShardPolicy a clock and a lock, and tells others when it changes.
class ShardGate::Impl {
 public:
  // `options` must outlive this.
  Impl(ShardGate& gate, std::string name, const GateOptions& options);

  // One that is not `honoured` cuts nothing, but its facts still count.
  void follow(const Verdict& verdict, bool honoured);
  void ignore_agent(bool ignore);

 private:
  friend class ShardGate;
  using Lock = std::unique_lock<std::mutex>;

  Permit hold(const Intent& intent, Instant deadline, Lock& lock);
  void publish(Lock& lock);
  void note_cut(Scopes scopes);
  void tell_listeners(Lock& lock);

  ShardGate& gate_;
  const std::string name_;
  const GateOptions& options_;
  std::atomic<bool> has_cut_event_{false};  // Once set, `cut_event_` needs no lock.
  std::atomic<bool> data_lost_{false};

  std::mutex mutex_;  // Guards the rest.
  routing::ShardPolicy policy_;
  Descriptor cut_event_;
  std::optional<Replica> replica_;
  bool may_hold_ = true;
  int held_ = 0;
  std::condition_variable cut_changed_;
  Scopes told_cut_;
  std::array<bool, 2> told_tripped_{};
  std::deque<std::function<void()>> news_;
  bool telling_ = false;
};

}  // namespace precog
