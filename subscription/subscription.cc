#include <precog/subscription.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdio>
#include <format>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "common/clock.h"
#include "common/require.h"
#include "net/wakeup.h"
#include "subscription/grpc_transport.h"
#include "subscription/subscriber.h"

namespace precog {
namespace {

std::vector<std::string> shard_names(const std::vector<std::string>& addresses) {
  std::vector<std::string> names;
  names.reserve(addresses.size());
  for (const auto& text : addresses) names.push_back(parse_redis_address(text).endpoint.name());
  std::ranges::sort(names);
  return names;
}

bool has_descriptors_to_spare() try {
  const std::array<Wakeup, 8> spare;
  return true;
} catch (const std::system_error&) {
  return false;
}

// Once for the process, however many subscriptions it has.
void report_distrust(const std::string& reason) {
  static std::once_flag reported;
  std::call_once(reported, [&] {
    const auto line =
        std::format("precog: running with no agent at {}: {}\n", default_agent_address, reason);
    std::fputs(line.c_str(), stderr);
  });
}

}  // namespace

// Runs a Subscriber on a thread, with the real clock and gRPC.
class Subscription::Impl {
 public:
  Impl(const SubscriptionOptions& options, Listener listener)
      : listener_{std::move(listener)},
        heartbeat_{options.heartbeat},
        shards_{shard_names(options.shards)},
        dialer_{options.agents, options.tls, options.insecure} {
    require(!options.agents.empty(), "there must be at least one agent");
    if (!options.quiet) dialer_.on_distrust = report_distrust;
    start_grpc();
    thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
  }

  std::optional<Verdict> verdict(std::string_view shard) {
    const std::lock_guard lock{mutex_};
    return subscriber_ ? subscriber_->table().find(shard) : std::nullopt;
  }

  std::vector<Verdict> verdicts() {
    const std::lock_guard lock{mutex_};
    return subscriber_ ? subscriber_->table().all() : std::vector<Verdict>{};
  }

  void set_shards(std::vector<std::string> names) {
    const std::lock_guard lock{mutex_};
    if (names == shards_) return;
    shards_ = std::move(names);
    shards_changed_ = true;
    has_snapshot_ = false;
    if (transport_) transport_->wake();
  }

  bool wait_for_snapshot(std::chrono::milliseconds timeout) {
    std::unique_lock lock{mutex_};
    return snapshot_arrived_.wait_for(lock, timeout, [&] { return has_snapshot_; });
  }

  std::string failure() {
    const std::lock_guard lock{mutex_};
    return failure_;
  }

 private:
  // gRPC aborts the process if it starts without the few descriptors that it needs.
  void start_grpc() {
    const std::lock_guard lock{mutex_};
    if (has_descriptors_to_spare()) {
      subscriber_.emplace(transport_.emplace(dialer_), StreamRequest{shards_, heartbeat_},
                          std::random_device{}());
    } else {
      failure_ = "this process is out of descriptors";
    }
  }

  void run(const std::stop_token& stop) {
    while (!subscriber_) {
      if (stop.stop_requested()) return;
      std::this_thread::sleep_for(50ms);
      start_grpc();
    }
    const std::stop_callback wake_to_stop{stop, [this] { transport_->wake(); }};
    while (!stop.stop_requested()) {
      locked([&] {
        if (std::exchange(shards_changed_, false)) subscriber_->resubscribe(shards_);
      });
      // Without the lock, because dialling reads the TLS files.
      subscriber_->dial(clock_now());
      locked([&] { failure_ = subscriber_->failure(); });
      if (const auto event = transport_->next(subscriber_->next_due())) handle(*event);
      notify(locked([&] { return subscriber_->expire(clock_now()); }));
    }
  }

  void handle(const StreamEvent& event) {
    const StreamId before = subscriber_->stream();
    notify(locked([&] { return subscriber_->handle(event, clock_now()); }));
    if (event.kind != StreamEvent::Kind::update || event.stream == before) return;
    const std::lock_guard lock{mutex_};
    has_snapshot_ = !shards_changed_;
    failure_.clear();
    snapshot_arrived_.notify_all();
  }

  void notify(const std::vector<Verdict>& verdicts) const {
    if (!listener_) return;
    for (const Verdict& verdict : verdicts) listener_(verdict);
  }

  template <typename Action>
  std::invoke_result_t<Action> locked(Action action) {
    const std::lock_guard lock{mutex_};
    return action();
  }

  const Listener listener_;
  const std::chrono::milliseconds heartbeat_;

  // Guards this paragraph, the creation of `transport_` and `subscriber_`, and changes to the
  // subscriber's table.
  std::mutex mutex_;
  std::vector<std::string> shards_;
  bool shards_changed_ = false;
  bool has_snapshot_ = false;
  std::string failure_;
  std::condition_variable snapshot_arrived_;

  Dialer dialer_;
  std::optional<GrpcTransport> transport_;
  std::optional<Subscriber> subscriber_;
  std::jthread thread_;  // Last, because it uses the rest.
};

Subscription::Subscription(const SubscriptionOptions& options, Listener listener)
    : impl_{std::make_unique<Impl>(options, std::move(listener))} {}

Subscription::~Subscription() = default;

void Subscription::set_shards(const std::vector<std::string>& shards) {
  impl_->set_shards(shard_names(shards));
}

std::optional<Verdict> Subscription::verdict(std::string_view shard) const {
  return impl_->verdict(shard);
}

std::vector<Verdict> Subscription::verdicts() const { return impl_->verdicts(); }

bool Subscription::wait_for_snapshot(std::chrono::milliseconds timeout) const {
  return impl_->wait_for_snapshot(timeout);
}

std::string Subscription::failure() const { return impl_->failure(); }

}  // namespace precog
