#include <grpcpp/alarm.h>
#include <precog/subscription.h>
#include <precog/v1/verdicts.grpc.pb.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/verdict_table.h"
#include "proto/wire.h"
#include "transport/backoff.h"
#include "transport/channel.h"

namespace precog {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int missed_heartbeats = 3;
constexpr auto snapshot_timeout = 3s;
// How long to keep listening after this process was itself held up.
constexpr auto own_pause = 20ms;

v1::SubscribeRequest make_request(const SubscriptionOptions& options) {
  v1::SubscribeRequest request;
  for (const auto& shard : options.shards) {
    request.add_shards(parse_redis_address(shard).endpoint.name());
  }
  request.set_heartbeat_ms(options.heartbeat.count());
  return request;
}

}  // namespace

// It drives a completion queue itself: in gRPC 1.51 the threads behind the callback API sleep for
// 100 ms after each idle second.
class Subscription::Impl {
 public:
  Impl(const SubscriptionOptions& options, Listener listener)
      : agent_{parse_agent_address(options.agent)},
        certificates_{load_certificates(options.tls)},
        request_{make_request(options)},
        listener_{std::move(listener)} {
    if (!certificates_ && !options.insecure) require_local(agent_);
    stop_.Set(&queue_, gpr_inf_future(GPR_CLOCK_MONOTONIC), &stop_);
    thread_ = std::thread{[this] { run(); }};
  }

  ~Impl() {
    stop_.Cancel();
    thread_.join();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  template <typename Use>
  auto with_table(Use use) {
    const std::lock_guard lock{mutex_};
    return use(table_);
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
  void run() {
    while (!stopping_) {
      follow_stream();
      await(Clock::now() + backoff_.next());
    }
  }

  void follow_stream() {
    grpc::ClientContext context;
    const auto stub = v1::Verdicts::NewStub(open_channel(agent_, certificates_.get()));
    Clock::duration patience = snapshot_timeout;
    v1::Update update;
    const auto stream = stub->AsyncSubscribe(&context, request_, &queue_, begin_operation());
    bool alive = await(Clock::now() + patience);
    while (alive) {
      stream->Read(&update, begin_operation());
      alive = await(Clock::now() + patience);
      if (!alive) break;
      if (update.snapshot()) patience = missed_heartbeats * 1ms * update.heartbeat_ms();
      apply(update);
    }
    if (!stopping_) tell(with_table([](auto& table) { return table.lose_agent(); }));

    context.TryCancel();
    finish_operation();
    grpc::Status status;
    stream->Finish(&status, begin_operation());
    finish_operation();
    std::string reason = failure_reason(status, certificates_.get());
    const std::lock_guard lock{mutex_};
    failure_ = std::move(reason);
  }

  void apply(const v1::Update& update) {
    std::vector<Verdict> news;
    with_table([&](VerdictTable& table) {
      for (const auto& wire : update.verdicts()) {
        Verdict verdict = from_wire(wire);
        if (table.accept(verdict, Clock::now())) news.push_back(std::move(verdict));
      }
      for (const auto& shard : update.unknown_shards()) news.push_back(table.mark_unknown(shard));
    });
    tell(news);
    if (!update.snapshot()) return;
    backoff_.reset();
    const std::lock_guard lock{mutex_};
    has_snapshot_ = true;
    failure_.clear();
    snapshot_arrived_.notify_all();
  }

  // Lets leases lapse until the operation in flight ends, `deadline` passes or it is time to stop.
  // Returns whether the operation succeeded.
  bool await(Clock::time_point deadline) {
    while (!stopping_) {
      const auto lapse = with_table([](auto& table) { return table.next_lapse(); });
      const auto wake = std::min(deadline, lapse.value_or(deadline));
      void* tag = nullptr;
      bool ok = false;
      if (queue_.AsyncNext(&tag, &ok, grpc_deadline(wake)) == grpc::CompletionQueue::GOT_EVENT) {
        note(tag);
        return ok && !stopping_;
      }
      const auto now = Clock::now();
      tell(with_table([&](auto& table) { return table.lapse_leases(now); }));
      if (now < deadline) continue;
      if (now < deadline + own_pause) return false;
      deadline = now + own_pause;
    }
    return false;
  }

  void* begin_operation() {
    in_flight_ = true;
    return &in_flight_;
  }

  void finish_operation() {
    void* tag = nullptr;
    for (bool ok = false; in_flight_ && queue_.Next(&tag, &ok);) note(tag);
  }

  void note(const void* tag) {
    if (tag == &stop_) stopping_ = true;
    if (tag == &in_flight_) in_flight_ = false;
  }

  void tell(const std::vector<Verdict>& news) const {
    if (!listener_) return;
    for (const Verdict& verdict : news) listener_(verdict);
  }

  const Endpoint agent_;
  const std::shared_ptr<Certificates> certificates_;
  const v1::SubscribeRequest request_;
  const Listener listener_;

  std::mutex mutex_;  // Guards the next four.
  std::string failure_;
  VerdictTable table_;
  bool has_snapshot_ = false;
  std::condition_variable snapshot_arrived_;

  grpc::CompletionQueue queue_;
  grpc::Alarm stop_;  // Never due: cancelling it wakes the thread.
  Backoff backoff_{50ms, 1s};
  bool in_flight_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

Subscription::Subscription(const SubscriptionOptions& options, Listener listener)
    : impl_{std::make_unique<Impl>(options, std::move(listener))} {}

Subscription::~Subscription() = default;

std::optional<Verdict> Subscription::verdict(std::string_view shard) const {
  return impl_->with_table([&](auto& table) { return table.find(shard); });
}

std::vector<Verdict> Subscription::verdicts() const {
  return impl_->with_table([](auto& table) { return table.all(); });
}

bool Subscription::wait_for_snapshot(std::chrono::milliseconds timeout) const {
  return impl_->wait_for_snapshot(timeout);
}

std::string Subscription::failure() const { return impl_->failure(); }

}  // namespace precog
