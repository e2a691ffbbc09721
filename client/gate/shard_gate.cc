#include "client/gate/shard_gate.h"

#include <sys/eventfd.h>

#include "common/clock.h"

namespace precog {

ShardGate::Impl::Impl(ShardGate& gate, std::string name, const GateOptions& options)
    : gate_{gate},
      name_{std::move(name)},
      options_{options},
      policy_{options, std::random_device{}()} {}

void ShardGate::Impl::follow(const Verdict& verdict, bool honoured) {
  Lock lock{mutex_};
  policy_.follow(honoured ? verdict : Verdict{}, clock_now());
  replica_ = verdict.shadow ? std::nullopt : verdict.replica;
  data_lost_ = verdict.data_lost && !verdict.shadow;
  publish(lock);
}

void ShardGate::Impl::ignore_agent(bool ignore) {
  Lock lock{mutex_};
  policy_.ignore_agent(ignore);
  publish(lock);
}

Permit ShardGate::Impl::hold(const Intent& intent, Instant deadline, Lock& lock) {
  if (held_ >= options_.max_held) return {Permit::Action::divert, Reason::cut, intent.scope};
  // A call released with no time left would only become a timeout.
  const auto give_up = deadline - (deadline - clock_now()) / 20;
  Permit permit{Permit::Action::hold};
  ++held_;
  while (permit.action == Permit::Action::hold && may_hold_) {
    cut_changed_.wait_until(lock, std::min(give_up, policy_.held_until(intent)));
    permit = policy_.decide(intent, give_up, true, clock_now());
  }
  --held_;
  return permit;
}

void ShardGate::Impl::publish(Lock& lock) {
  gate_.clear_.store(policy_.clear(), std::memory_order_relaxed);
  gate_.settled_.store(policy_.settled(), std::memory_order_relaxed);
  if (policy_.wholly_cut() != told_cut_) note_cut(policy_.wholly_cut());
  for (const Scope scope : {Scope::reads, Scope::writes}) {
    const bool tripped = policy_.tripped(scope);
    const bool told = std::exchange(told_tripped_[static_cast<std::size_t>(scope)], tripped);
    if (told == tripped || !options_.on_breaker) continue;
    news_.emplace_back([this, scope, tripped] { options_.on_breaker({name_, scope, tripped}); });
  }
  tell_listeners(lock);
}

void ShardGate::Impl::note_cut(Scopes scopes) {
  told_cut_ = scopes;
  if (eventfd_t count = 1; scopes.has(Scope::reads)) {
    eventfd_write(cut_event_.get(), count);
  } else {
    eventfd_read(cut_event_.get(), &count);
  }
  cut_changed_.notify_all();
  if (options_.on_cut) news_.emplace_back([this, scopes] { options_.on_cut(name_, scopes); });
}

// Unlocked, so that a listener may ask the gate, and by one thread at a time, to keep the order.
void ShardGate::Impl::tell_listeners(Lock& lock) {
  if (telling_) return;
  telling_ = true;
  while (!news_.empty()) {
    const auto tell = std::move(news_.front());
    news_.pop_front();
    lock.unlock();
    tell();
    lock.lock();
  }
  telling_ = false;
}

ShardGate::ShardGate(std::string name, const GateOptions& options)
    : impl_{std::make_unique<Impl>(*this, std::move(name), options)} {}

ShardGate::~ShardGate() = default;

Permit ShardGate::decide(const Intent& intent, Deadline deadline, bool may_block) {
  Impl::Lock lock{impl_->mutex_};
  Permit permit = impl_->policy_.decide(intent, to_instant(deadline), false, clock_now());
  if (permit.action == Permit::Action::hold && may_block) {
    permit = impl_->hold(intent, to_instant(deadline), lock);
  }
  if (permit.action == Permit::Action::hold && !impl_->may_hold_) {
    permit = {Permit::Action::divert, Reason::cut, intent.scope};
  }
  impl_->publish(lock);
  return permit;
}

void ShardGate::record(const Permit& permit, Attempt attempt) {
  Impl::Lock lock{impl_->mutex_};
  impl_->policy_.record(permit, attempt, clock_now());
  impl_->publish(lock);
}

std::optional<std::chrono::microseconds> ShardGate::retry_after(const Intent& intent, Attempt last,
                                                                int failures, Deadline deadline) {
  Impl::Lock lock{impl_->mutex_};
  const auto wait =
      impl_->policy_.retry_after(intent, last, failures, to_instant(deadline), clock_now());
  impl_->publish(lock);
  return wait;
}

void ShardGate::allow_holding(bool allow) {
  const std::lock_guard lock{impl_->mutex_};
  impl_->may_hold_ = allow;
  impl_->cut_changed_.notify_all();
}

// Made on demand, or a gate of a thousand shards would use up a usual process's descriptors.
int ShardGate::cut_descriptor() const {
  if (!impl_->has_cut_event_) {
    const std::lock_guard lock{impl_->mutex_};
    if (!impl_->cut_event_) {
      const bool is_cut = impl_->told_cut_.has(Scope::reads);
      impl_->cut_event_ = Descriptor{eventfd(is_cut ? 1 : 0, EFD_NONBLOCK | EFD_CLOEXEC)};
    }
    if (!impl_->cut_event_) return -1;
    impl_->has_cut_event_ = true;
  }
  return impl_->cut_event_.get();
}

std::optional<Replica> ShardGate::replica() const {
  const std::lock_guard lock{impl_->mutex_};
  return impl_->policy_.ignores_agent() ? std::nullopt : impl_->replica_;
}

bool ShardGate::data_lost() const {
  if (!impl_->data_lost_) return false;
  const std::lock_guard lock{impl_->mutex_};
  return !impl_->policy_.ignores_agent();
}

const std::string& ShardGate::name() const { return impl_->name_; }

}  // namespace precog
