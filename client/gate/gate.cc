#include <precog/gate.h>
#include <precog/subscription.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <ranges>

#include "client/gate/shard_gate.h"
#include "common/clock.h"
#include "common/require.h"
#include "net/address.h"
#include "routing/forecast_cut_limiter.h"

namespace precog {
namespace {

// An empty filter would ask for every shard.
std::vector<std::string> as_filter(const std::vector<std::string>& shards) {
  return shards.empty() ? std::vector<std::string>{"none.invalid"} : shards;
}

std::string name_of(std::string_view address) {
  return parse_redis_address(address).endpoint.name();
}

GateOptions checked(GateOptions options) {
  const auto& breaker = options.breaker;
  require(breaker.window.count() > 0, "breaker.window must be positive");
  require(breaker.min_failures > 0, "breaker.min_failures must be positive");
  require(breaker.failure_rate >= 0 && breaker.failure_rate <= 1,
          "breaker.failure_rate must be from 0 to 1");
  require(breaker.first_pause.count() > 0 && breaker.longest_pause.count() > 0,
          "the breaker's pauses must be positive");
  require(options.retry.first_backoff.count() >= 0 && options.retry.longest_backoff.count() >= 0,
          "a retry's backoff must not be negative");
  require(options.forecast_share >= 0 && options.forecast_share <= 1,
          "forecast_share must be from 0 to 1");
  return options;
}

}  // namespace

class Gate::Impl {
 public:
  Impl(const std::vector<std::string>& shards, GateOptions options)
      : options_{checked(std::move(options))},
        forecast_limiter_{options_.forecast_share, shards.size()} {
    set_shards(shards);
    if (options_.agents.empty()) return;
    subscription_.emplace(SubscriptionOptions{.agents = options_.agents,
                                              .shards = as_filter(shards),
                                              .tls = options_.agent_tls,
                                              .insecure = options_.insecure},
                          [this](const Verdict& verdict) { apply(verdict); });
  }

  std::vector<std::shared_ptr<ShardGate>> set_shards(const std::vector<std::string>& addresses) {
    const std::scoped_lock lock{applying_, mutex_};
    std::map<std::string, Shard> shards;
    std::vector<std::shared_ptr<ShardGate>> gates;
    gates.reserve(addresses.size());
    for (const auto& address : addresses) {
      const auto name = name_of(address);
      Shard& shard = shards[name];
      if (const auto known = shards_.find(name); known != shards_.end()) shard = known->second;
      if (!shard.gate) {
        shard.gate.reset(new ShardGate{name, options_});
        pass_on_ignoring(*shard.gate);
      }
      gates.push_back(shard.gate);
    }
    shards_ = std::move(shards);
    forecast_limiter_.resize(shards_.size());
    if (subscription_) {
      subscription_->set_shards(
          as_filter(std::views::keys(shards_) | std::ranges::to<std::vector>()));
    }
    shards_changed_.notify_all();
    return gates;
  }

  ShardGate& shard(std::string_view address) {
    const std::lock_guard lock{mutex_};
    const auto found = shards_.find(name_of(address));
    require(found != shards_.end(), "the gate was not given this shard");
    return *found->second.gate;
  }

  std::optional<Verdict> verdict(std::string_view address) {
    const std::lock_guard lock{mutex_};
    const auto found = shards_.find(name_of(address));
    return found == shards_.end() ? std::nullopt : found->second.verdict;
  }

  void apply(const Verdict& verdict) {
    apply_to(verdict.shard, verdict);
    for (const auto& alias : verdict.aliases) apply_to(alias, verdict);
  }

  void ignore_agent(bool ignore) {
    const std::lock_guard lock{applying_};
    ignoring_ = ignore;
    for (const auto& [name, shard] : shards_) pass_on_ignoring(*shard.gate);
  }

  bool wait_for_agent(std::chrono::milliseconds timeout) {
    if (!subscription_) return false;
    const auto began = clock_now();
    std::unique_lock lock{mutex_};
    if (!shards_changed_.wait_for(lock, timeout, [&] { return !shards_.empty(); })) return false;
    lock.unlock();
    return subscription_->wait_for_snapshot(
        timeout - std::chrono::floor<std::chrono::milliseconds>(clock_now() - began));
  }

 private:
  struct Shard {
    std::shared_ptr<ShardGate> gate;
    std::optional<Verdict> verdict;
  };

  void pass_on_ignoring(ShardGate& gate) const {
    gate.impl_->update([&](routing::ShardPolicy& policy) { policy.ignore_agent(ignoring_); });
  }

  void apply_to(const std::string& name, const Verdict& verdict) {
    const std::lock_guard applying{applying_};
    const auto found = shards_.find(name);
    if (found == shards_.end()) return;
    Shard& shard = found->second;
    shard.gate->impl_->update([&](routing::ShardPolicy& policy) {
      const Instant now = clock_now();
      policy.follow(verdict, now, forecast_limiter_.honours(name, verdict, now));
    });
    if (options_.on_verdict && !ignoring_) options_.on_verdict(name, verdict);
    const std::lock_guard lock{mutex_};
    shard.verdict = verdict;
  }

  const GateOptions options_;
  // Listeners run under `applying_`, and may call members that take `mutex_`. Changing `shards_`
  // takes both.
  std::mutex applying_;
  std::mutex mutex_;
  std::map<std::string, Shard> shards_;
  std::condition_variable shards_changed_;
  routing::ForecastCutLimiter forecast_limiter_;
  bool ignoring_ = false;
  std::optional<Subscription> subscription_;  // Last, because its thread uses the rest.
};

Gate::Gate(const std::vector<std::string>& shards, GateOptions options)
    : impl_{std::make_unique<Impl>(shards, std::move(options))} {}

Gate::~Gate() = default;

ShardGate& Gate::shard(std::string_view address) { return impl_->shard(address); }

std::vector<std::shared_ptr<ShardGate>> Gate::set_shards(const std::vector<std::string>& shards) {
  return impl_->set_shards(shards);
}

std::optional<Verdict> Gate::verdict(std::string_view address) const {
  return impl_->verdict(address);
}

void Gate::apply(const Verdict& verdict) { impl_->apply(verdict); }

void Gate::ignore_agent(bool ignore) { impl_->ignore_agent(ignore); }

bool Gate::wait_for_agent(std::chrono::milliseconds timeout) const {
  return impl_->wait_for_agent(timeout);
}

}  // namespace precog
