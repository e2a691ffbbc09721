#include <precog/gate.h>
#include <precog/subscription.h>

#include <map>
#include <mutex>

#include "client/forecast_cap.h"
#include "client/require.h"
#include "client/shard_gate.h"
#include "transport/address.h"

namespace precog {
namespace {

using client::require;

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
      : options_{checked(std::move(options))}, cap_{options_.forecast_share, shards.size()} {
    require(!shards.empty(), "there must be at least one shard");
    for (const auto& address : shards) {
      const auto name = parse_redis_address(address).endpoint.name();
      shards_.emplace(name, std::unique_ptr<ShardGate>{new ShardGate{name, options_}});
    }
    if (options_.agents.empty()) return;
    subscription_.emplace(SubscriptionOptions{.agents = options_.agents,
                                              .shards = shards,
                                              .tls = options_.agent_tls,
                                              .insecure = options_.insecure},
                          [this](const Verdict& verdict) { apply(verdict); });
  }

  ShardGate& shard(std::string_view address) {
    const auto found = shards_.find(parse_redis_address(address).endpoint.name());
    require(found != shards_.end(), "the gate was not given this shard");
    return *found->second;
  }

  void apply(const Verdict& verdict) {
    apply_to(verdict.shard, verdict);
    for (const auto& alias : verdict.aliases) apply_to(alias, verdict);
  }

  void ignore_agent(bool ignore) {
    const std::lock_guard lock{mutex_};
    for (const auto& [name, shard] : shards_) shard->impl_->ignore_agent(ignore);
  }

  bool wait_for_agent(std::chrono::milliseconds timeout) const {
    return subscription_ && subscription_->wait_for_snapshot(timeout);
  }

 private:
  void apply_to(const std::string& name, const Verdict& verdict) {
    const auto found = shards_.find(name);
    if (found == shards_.end()) return;
    const std::lock_guard lock{mutex_};
    found->second->impl_->follow(verdict, cap_.honours(name, verdict, client::Clock::now()));
  }

  const GateOptions options_;
  std::map<std::string, std::unique_ptr<ShardGate>> shards_;  // Fixed once constructed.
  std::mutex mutex_;
  client::ForecastCap cap_;
  std::optional<Subscription> subscription_;  // Last, because its thread uses the rest.
};

Gate::Gate(const std::vector<std::string>& shards, GateOptions options)
    : impl_{std::make_unique<Impl>(shards, std::move(options))} {}

Gate::~Gate() = default;

ShardGate& Gate::shard(std::string_view address) { return impl_->shard(address); }

void Gate::apply(const Verdict& verdict) { impl_->apply(verdict); }

void Gate::ignore_agent(bool ignore) { impl_->ignore_agent(ignore); }

bool Gate::wait_for_agent(std::chrono::milliseconds timeout) const {
  return impl_->wait_for_agent(timeout);
}

}  // namespace precog
