#include "agent/serving/publisher.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/alarm.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <precog/v1/verdicts.grpc.pb.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "agent/serving/grpc_server.h"
#include "agent/serving/health.h"
#include "agent/serving/verdict_cache.h"
#include "common/clock.h"
#include "net/channel.h"

namespace precog::agent {
namespace {

constexpr std::size_t most_subscribers = 10'000;
constexpr int most_shards_in_filter = 10'000;

bool is_too_long(const std::string& shard) { return shard.size() > 300; }

// One call of Subscribe, with at most one operation in flight.
struct Stream {
  grpc::ServerContext context;
  v1::SubscribeRequest request;
  grpc::ServerAsyncWriter<v1::Update> writer{&context};
  std::optional<PendingUpdates> pending;  // From when it is accepted.
  CompletionHandler on_completion;
  bool refused = false;
  bool busy = true;
  Instant heartbeat_at;
  std::list<Stream>::iterator place;
};

std::unique_ptr<grpc::ServerBuilder> builder_with_reflection() {
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  return std::make_unique<grpc::ServerBuilder>();
}

}  // namespace

class Publisher::Impl {
 public:
  Impl(const Endpoint& listen, const SecurityOptions& security, grpc::Service* control) {
    // Debian's Abseil otherwise checks the order of every lock that gRPC takes.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    const auto builder = builder_with_reflection();
    builder->RegisterService(&service_);
    builder->RegisterService(&health_);
    if (control != nullptr) builder->RegisterService(control);
    queue_ = builder->AddCompletionQueue();
    server_.emplace(*builder, listen, security);
    health_.open(*queue_);
    thread_ = std::thread{[this] { run(); }};
  }

  ~Impl() {
    enter(Phase::closing);
    server_->stop();
    enter(Phase::closed);
    thread_.join();
  }

  void open() { enter(Phase::open); }

  void post(VerdictOrWithdrawal change) {
    const std::lock_guard lock{mutex_};
    inbox_.push_back({std::move(change), clock_now()});
    wake_thread();
  }

 private:
  enum class Phase { starting, open, closing, closed };

  void enter(Phase phase) {
    const std::lock_guard lock{mutex_};
    wanted_phase_ = phase;
    wake_thread();
  }

  void wake_thread() {
    if (!std::exchange(alarm_set_, true))
      alarm_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &on_alarm_);
  }

  void run() {
    while (true) {
      const auto wake = idle_.empty() ? clock_now() + 1h : idle_.begin()->first;
      void* tag = nullptr;
      bool ok = false;
      const auto status = queue_->AsyncNext(&tag, &ok, grpc_deadline(wake));
      if (status == grpc::CompletionQueue::SHUTDOWN) return;
      // Call a copy, because a handler may destroy its owner.
      if (status == grpc::CompletionQueue::GOT_EVENT)
        CompletionHandler{*static_cast<CompletionHandler*>(tag)}(ok);
      const auto now = clock_now();
      while (!idle_.empty() && idle_.begin()->first <= now) write(*idle_.begin()->second);
    }
  }

  void read_inbox() {
    std::unique_lock lock{mutex_};
    const auto inbox = std::exchange(inbox_, {});
    const Phase before = std::exchange(phase_, wanted_phase_);
    alarm_set_ = false;
    lock.unlock();

    if (phase_ >= Phase::closing) {
      health_.close();
      while (!idle_.empty()) streams_.erase(idle_.extract(idle_.begin()).value().second->place);
      if (phase_ == Phase::closed) queue_->Shutdown();
      return;
    }
    std::vector<std::string> touched;
    for (const auto& [change, at] : inbox) {
      const auto* verdict = std::get_if<Verdict>(&change);
      const auto names =
          verdict != nullptr ? cache_.post(*verdict, at) : cache_.remove(std::get<1>(change));
      for (Stream& stream : streams_) {
        if (stream.pending) stream.pending->note(names);
      }
      touched.append_range(names);
    }
    for (Stream& stream : streams_) {
      if (!stream.busy && !stream.pending->empty()) write(stream);
    }
    for (const auto& name : touched) health_.refresh(name);
    if (phase_ != before) await_subscriber();
  }

  void await_subscriber() {
    Stream& stream = streams_.emplace_back();
    stream.place = std::prev(streams_.end());
    stream.on_completion = [this, &stream](bool ok) { resume(stream, ok); };
    service_.RequestSubscribe(&stream.context, &stream.request, &stream.writer, queue_.get(),
                              queue_.get(), &stream.on_completion);
  }

  // A subscriber that has gone is found by the next write, a heartbeat at the latest.
  void resume(Stream& stream, bool ok) {
    if (!ok || stream.refused || phase_ >= Phase::closing) {
      streams_.erase(stream.place);
    } else if (!stream.pending) {
      accept(stream);
    } else if (!stream.pending->empty()) {
      write(stream);
    } else {
      stream.busy = false;
      idle_.emplace(stream.heartbeat_at, &stream);
    }
  }

  void accept(Stream& stream) {
    if (streams_.size() > most_subscribers) {
      refuse(stream, {grpc::RESOURCE_EXHAUSTED, "the agent has 10,000 subscribers already"});
    } else if (stream.request.shards_size() > most_shards_in_filter) {
      refuse(stream, {grpc::INVALID_ARGUMENT, "a request may name at most 10,000 shards"});
    } else if (std::ranges::any_of(stream.request.shards(), is_too_long)) {
      refuse(stream, {grpc::INVALID_ARGUMENT, "a shard's name may have at most 300 bytes"});
    } else {
      stream.pending.emplace(stream.request, cache_);
      write(stream);
    }
    await_subscriber();
  }

  static void refuse(Stream& stream, const grpc::Status& status) {
    stream.refused = true;
    stream.writer.Finish(status, &stream.on_completion);
  }

  void write(Stream& stream) {
    idle_.erase({stream.heartbeat_at, &stream});
    const auto now = clock_now();
    stream.busy = true;
    stream.heartbeat_at = now + stream.pending->heartbeat();
    stream.writer.Write(stream.pending->take(now), &stream.on_completion);
  }

  v1::Verdicts::AsyncService service_;
  VerdictCache cache_;  // This and the next belong to the thread.
  Health health_{cache_};
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::optional<GrpcServer> server_;

  std::mutex mutex_;  // Guards the next four.
  std::vector<std::pair<VerdictOrWithdrawal, Instant>> inbox_;
  Phase wanted_phase_ = Phase::starting;
  grpc::Alarm alarm_;
  bool alarm_set_ = false;

  // The rest belongs to the thread.
  Phase phase_ = Phase::starting;
  CompletionHandler on_alarm_ = [this](bool) { read_inbox(); };
  std::list<Stream> streams_;
  std::set<std::pair<Instant, Stream*>> idle_;  // By the time of their next heartbeat.
  std::thread thread_;
};

Publisher::Publisher(const Endpoint& listen, const SecurityOptions& security,
                     grpc::Service* control)
    : impl_{std::make_unique<Impl>(listen, security, control)} {}
Publisher::~Publisher() = default;
void Publisher::open() { impl_->open(); }
void Publisher::publish(const Verdict& verdict) { impl_->post(verdict); }
void Publisher::withdraw(const std::string& shard) { impl_->post(shard); }

}  // namespace precog::agent
