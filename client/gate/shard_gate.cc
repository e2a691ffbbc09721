#include "client/gate/shard_gate.h"

#include <sys/eventfd.h>

#include <utility>

#include "common/clock.h"

namespace precog {

using routing::ShardPolicy;

ShardGate::Impl::Impl(ShardGate& gate, std::string name, const GateOptions& options)
    : gate_{gate},
      name_{std::move(name)},
      options_{options},
      policy_{options, std::random_device{}()} {}

void ShardGate::Impl::wait_while_held(Scope scope, Instant until) {
  Lock lock{mutex_};
  hold_ended_.wait_until(lock, until, [&] { return !policy_.holds(scope); });
}

void ShardGate::Impl::publish(Lock& lock) {
  gate_.admits_all_.store(policy_.admits_all(), std::memory_order_relaxed);
  gate_.ignores_answers_.store(policy_.ignores_answers(), std::memory_order_relaxed);
  data_lost_.store(policy_.data_lost(), std::memory_order_relaxed);
  if (policy_.wholly_cut() != published_cut_) publish_cut(policy_.wholly_cut());
  for (const Scope scope : {Scope::reads, Scope::writes}) {
    const bool tripped = policy_.tripped(scope);
    const bool before = std::exchange(published_trips_[std::to_underlying(scope)], tripped);
    if (before == tripped || !options_.on_breaker) continue;
    notifications_.emplace_back(
        [this, scope, tripped] { options_.on_breaker({name_, scope, tripped}); });
  }
  call_listeners(lock);
}

void ShardGate::Impl::publish_cut(Scopes scopes) {
  published_cut_ = scopes;
  if (eventfd_t count = 1; scopes.has(Scope::reads)) {
    eventfd_write(cut_event_.get(), count);
  } else {
    eventfd_read(cut_event_.get(), &count);
  }
  hold_ended_.notify_all();
  if (options_.on_cut)
    notifications_.emplace_back([this, scopes] { options_.on_cut(name_, scopes); });
}

// Listeners run without the lock, so that they may ask the gate, and on one thread at a time, so
// that they hear of changes in order.
void ShardGate::Impl::call_listeners(Lock& lock) {
  if (calling_listeners_) return;
  calling_listeners_ = true;
  while (!notifications_.empty()) {
    const auto notify = std::move(notifications_.front());
    notifications_.pop_front();
    lock.unlock();
    notify();
    lock.lock();
  }
  calling_listeners_ = false;
}

ShardGate::ShardGate(std::string name, const GateOptions& options)
    : impl_{std::make_unique<Impl>(*this, std::move(name), options)} {}

ShardGate::~ShardGate() = default;

Permit ShardGate::decide(const Intent& intent, Deadline deadline, bool may_block) {
  for (routing::Hold hold;; impl_->wait_while_held(intent.scope, hold.ask_again_at)) {
    const Permit permit = impl_->update([&](ShardPolicy& policy) {
      return may_block ? policy.admit(intent, to_instant(deadline), hold, clock_now())
                       : policy.decide(intent, to_instant(deadline), false, clock_now());
    });
    if (!hold.active) return permit;
  }
}

void ShardGate::record(const Permit& permit, Attempt attempt) {
  impl_->update([&](ShardPolicy& policy) { policy.record(permit, attempt, clock_now()); });
}

std::optional<std::chrono::microseconds> ShardGate::retry_after(const Intent& intent, Attempt last,
                                                                int failures, Deadline deadline) {
  return impl_->update([&](ShardPolicy& policy) {
    return policy.retry_after(intent, last, failures, to_instant(deadline), clock_now());
  });
}

void ShardGate::allow_holding(bool allow) {
  const std::lock_guard lock{impl_->mutex_};
  impl_->policy_.set_deposed(!allow);
  impl_->hold_ended_.notify_all();
}

// It is made on demand, or a gate of a thousand shards would use up a usual process's descriptors.
int ShardGate::cut_descriptor() const {
  if (!impl_->has_cut_event_) {
    const std::lock_guard lock{impl_->mutex_};
    if (!impl_->cut_event_) {
      const bool is_cut = impl_->published_cut_.has(Scope::reads);
      impl_->cut_event_ = Descriptor{eventfd(is_cut ? 1 : 0, EFD_NONBLOCK | EFD_CLOEXEC)};
    }
    if (!impl_->cut_event_) return -1;
    impl_->has_cut_event_ = true;
  }
  return impl_->cut_event_.get();
}

std::optional<Replica> ShardGate::replica() const {
  const std::lock_guard lock{impl_->mutex_};
  return impl_->policy_.replica();
}

bool ShardGate::data_lost() const { return impl_->data_lost_.load(std::memory_order_relaxed); }

const std::string& ShardGate::name() const { return impl_->name_; }

}  // namespace precog
