#include "client/gate/shard_gate.h"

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
  publish_cut();
  for (const Scope scope : {Scope::reads, Scope::writes}) {
    const bool tripped = policy_.tripped(scope);
    const bool before = std::exchange(published_trips_[std::to_underlying(scope)], tripped);
    if (before == tripped || !options_.on_breaker) continue;
    notifications_.emplace_back(
        [this, scope, tripped] { options_.on_breaker({name_, scope, tripped}); });
  }
  call_listeners(lock);
}

void ShardGate::Impl::publish_cut() {
  const Scopes scopes = policy_.wholly_cut();
  const bool deposed = policy_.deposed();
  const bool cut_changed = std::exchange(published_cut_, scopes) != scopes;
  if (std::exchange(published_deposed_, deposed) == deposed && !cut_changed) return;
  reads_are_cut_.set(scopes.has(Scope::reads));
  is_deposed_.set(deposed);
  hold_ended_.notify_all();
  if (cut_changed && options_.on_cut)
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

Permit ShardGate::decide(const Intent& intent, Deadline deadline, Hold& hold) {
  return impl_->update([&](ShardPolicy& policy) {
    return policy.admit(intent, to_instant(deadline), hold, clock_now());
  });
}

Permit ShardGate::decide_or_wait(const Intent& intent, Deadline deadline) {
  for (Hold hold;; impl_->wait_while_held(intent.scope, to_instant(hold.ask_again_at()))) {
    const Permit permit = decide(intent, deadline, hold);
    if (permit.action != Permit::Action::hold) return permit;
  }
}

void ShardGate::record(Permit permit, Attempt attempt) {
  impl_->update([&](ShardPolicy& policy) { policy.record(permit, attempt, clock_now()); });
}

std::optional<std::chrono::microseconds> ShardGate::retry_after(const Intent& intent, Attempt last,
                                                                int failures, Deadline deadline) {
  return impl_->update([&](ShardPolicy& policy) {
    return policy.retry_after(intent, last, failures, to_instant(deadline), clock_now());
  });
}

void ShardGate::allow_holding(bool allow) {
  impl_->update([&](ShardPolicy& policy) { policy.set_deposed(!allow); });
}

void ShardGate::confirm_primary(bool confirmed) {
  impl_->update([&](ShardPolicy& policy) { policy.confirm_primary(confirmed); });
}

int ShardGate::cut_descriptor() const { return impl_->reads_are_cut_.descriptor(); }

std::optional<Replica> ShardGate::replica() const {
  return impl_->update([](const ShardPolicy& policy) { return policy.replica(clock_now()); });
}

bool ShardGate::data_lost() const { return impl_->data_lost_.load(std::memory_order_relaxed); }

const std::string& ShardGate::name() const { return impl_->name_; }

}  // namespace precog
