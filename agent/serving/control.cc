#include "agent/serving/control.h"

#include <precog/v1/control.grpc.pb.h>

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <format>
#include <mutex>

#include "agent/log.h"
#include "agent/serving/caller.h"
#include "agent/serving/overrides.h"
#include "common/clock.h"
#include "common/duration_text.h"
#include "common/periodic_trigger.h"
#include "proto/control.h"

namespace precog::agent {
namespace {

using std::chrono::milliseconds;

Caller identify(const grpc::ServerContext& context) {
  Caller caller{.peer = context.peer()};
  for (const char* property : {"x509_common_name", "x509_subject_alternative_name"}) {
    for (const auto& name : context.auth_context()->FindPropertyValues(property)) {
      caller.names.emplace_back(name.data(), name.size());
    }
  }
  return caller;
}

}  // namespace

// Calls arrive on gRPC's threads for blocking services, which reflection has started already. They
// change the overrides, and leave the publishing to the loop.
class Control::Impl final : public v1::Control::Service {
 public:
  Impl(asio::io_context& loop, VerdictSink& next, SecurityOptions security)
      : loop_{loop}, next_{next}, security_{std::move(security)}, timer_{loop} {}

  // Takes the lock so as to be ordered after the last call on gRPC's threads.
  ~Impl() override { const std::lock_guard lock{mutex_}; }

  template <typename Use>
  auto with_overrides(Use use) {
    const std::lock_guard lock{mutex_};
    return use(overrides_);
  }

  void set_admins(const std::vector<std::string>& admins) {
    const std::lock_guard lock{mutex_};
    security_.admins = admins;
  }

  grpc::Status Drain(grpc::ServerContext* context, const v1::DrainRequest* request,
                     v1::DrainResponse* response) override {
    const auto drain = [&](milliseconds length, const std::string& who) -> grpc::Status {
      const auto shards = overrides_.shards_called(request->shard());
      if (shards.empty()) return {grpc::NOT_FOUND, "the agent knows no shard of this name"};
      if (shards.size() > 1) {
        return {grpc::INVALID_ARGUMENT, std::format("this name stands for {} shards, such as {}",
                                                    shards.size(), shards.front())};
      }
      const std::string& shard = shards.front();
      response->set_shard(shard);
      response->set_was_drained(overrides_.drain(shard, length, who, clock_now()));
      response->set_shadow(overrides_.is_shadow(shard));
      if (length > 0s) {
        log::warn(std::format("{} drained {} for {}", who, shard, format_duration(length)));
      } else if (response->was_drained()) {
        log::info(std::format("{} ended the drain of {}", who, shard));
      }
      return {};
    };
    return change(*context, request->duration_ms(), longest_drain, drain);
  }

  grpc::Status Suspend(grpc::ServerContext* context, const v1::SuspendRequest* request,
                       v1::SuspendResponse* response) override {
    const auto suspend = [&](milliseconds length, const std::string& who) {
      response->set_was_suspended(overrides_.suspend(length, clock_now()));
      if (length > 0s) {
        log::warn(std::format("{} suspended all cuts for {}", who, format_duration(length)));
      } else if (response->was_suspended()) {
        log::info(std::format("{} ended the suspension", who));
      }
      return grpc::Status{};
    };
    return change(*context, request->duration_ms(), longest_suspension, suspend);
  }

 private:
  grpc::Status change(const grpc::ServerContext& context, std::uint64_t length_ms,
                      milliseconds longest,
                      const std::function<grpc::Status(milliseconds, const std::string&)>& make) {
    const Caller caller = identify(context);
    const std::lock_guard lock{mutex_};
    if (const auto refusal = refusal_of(caller, security_)) {
      if (refusal_log_.due(clock_now())) {
        log::warn(std::format("refused {}: {}", describe(caller), *refusal));
      }
      return {grpc::PERMISSION_DENIED, *refusal};
    }
    if (length_ms > static_cast<std::uint64_t>(longest.count())) {
      return {grpc::INVALID_ARGUMENT, "the longest time is " + format_duration(longest)};
    }
    asio::post(loop_, [this] { publish_changes(); });
    return make(milliseconds{length_ms}, describe(caller));
  }

  void publish_changes() {
    std::unique_lock lock{mutex_};
    const auto changes = overrides_.take_changes(clock_now());
    const auto due = overrides_.next_due();
    lock.unlock();

    for (const Verdict& verdict : changes.verdicts) next_.publish(verdict);
    for (const auto& shard : changes.withdrawn) next_.withdraw(shard);
    for (const auto& shard : changes.expired_drains) {
      log::info(std::format("the drain of {} has expired", shard));
    }
    if (changes.suspension_expired) log::info("the suspension has expired");
    if (!due) return;
    timer_.expires_at(*due);
    timer_.async_wait([this](asio::error_code cancelled) {
      if (!cancelled) publish_changes();
    });
  }

  asio::io_context& loop_;
  VerdictSink& next_;

  std::mutex mutex_;  // Guards the next three.
  SecurityOptions security_;
  Overrides overrides_;
  PeriodicTrigger refusal_log_{1s};  // So that refusals cannot push the rest out of the log.

  asio::steady_timer timer_;
};

Control::Control(asio::io_context& loop, VerdictSink& next, const SecurityOptions& security)
    : next_{next}, impl_{std::make_unique<Impl>(loop, next, security)} {}

Control::~Control() = default;

grpc::Service* Control::service() { return impl_.get(); }

void Control::set_admins(const std::vector<std::string>& admins) { impl_->set_admins(admins); }

void Control::publish(const Verdict& verdict) {
  next_.publish(impl_->with_overrides(
      [&](auto& overrides) { return overrides.accept(verdict, clock_now()); }));
}

void Control::withdraw(const std::string& shard) {
  if (impl_->with_overrides([&](auto& overrides) { return overrides.withdraw(shard); })) {
    next_.withdraw(shard);
  }
}

void Control::observe(const std::string& shard, Instant now, const models::Sample& sample) {
  next_.observe(shard, now, sample);
}

}  // namespace precog::agent
