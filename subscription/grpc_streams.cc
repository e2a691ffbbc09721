#include "subscription/grpc_streams.h"

#include <grpcpp/alarm.h>
#include <precog/v1/verdicts.grpc.pb.h>

#include <deque>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "common/clock.h"
#include "net/channel.h"
#include "proto/wire.h"
#include "subscription/silence_detector.h"

namespace precog {
namespace {

// One Subscribe call. It has one operation in flight, whose tag is the address of this struct, or
// else waits in the queue of calls to read again.
struct SubscribeCall {
  enum class Step { starting, reading, finishing };

  StreamId id = 0;
  std::shared_ptr<Certificates> certificates;
  std::string dial_failure;
  Step step = Step::starting;
  bool closed = false;
  SilenceTimer timer;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReader<v1::Update>> reader;
  v1::Update update;
  grpc::Status status;
};

// Every call on it fails at once.
std::shared_ptr<grpc::Channel> closed_channel() {
  return open_channel({.socket_path = "/dev/null"});
}

}  // namespace

class GrpcStreams::Impl {
 public:
  ~Impl() {
    for (const auto& [id, call] : calls_) close(id);
    while (!to_read_again_.empty()) read_again();
    void* tag = nullptr;
    bool ok = false;
    while (!calls_.empty() && queue_.Next(&tag, &ok)) {
      if (tag != &wake_alarm_) resume(*static_cast<SubscribeCall*>(tag), ok, clock_now());
    }
    queue_.Shutdown();
    while (queue_.Next(&tag, &ok)) {
    }
  }

  StreamId open(const Channel& channel, const StreamRequest& request) {
    v1::SubscribeRequest wire;
    for (const auto& shard : request.shards) wire.add_shards(shard);
    wire.set_heartbeat_ms(request.heartbeat.count());
    SubscribeCall& call = calls_[++last_id_];
    call.id = last_id_;
    call.certificates = channel.certificates;
    call.dial_failure = channel.failure;
    call.timer = silence_.on_open(request, clock_now());
    v1::Verdicts::Stub stub{channel.grpc ? channel.grpc : closed_channel()};
    call.reader = stub.AsyncSubscribe(&call.context, wire, &queue_, &call);
    return call.id;
  }

  void close(StreamId stream) {
    const auto found = calls_.find(stream);
    if (found == calls_.end()) return;
    found->second.closed = true;
    found->second.timer.stop();
    found->second.context.TryCancel();
  }

  std::optional<StreamEvent> next(Instant until) {
    while (true) {
      const auto wake = std::min({until, silence_.next_check(), clock_now() + 1h});
      void* tag = nullptr;
      bool ok = false;
      const auto status = queue_.AsyncNext(
          &tag, &ok,
          to_read_again_.empty() ? grpc_deadline(wake) : gpr_inf_past(GPR_CLOCK_MONOTONIC));
      const auto now = clock_now();
      silence_.on_wake(wake, now);
      if (status != grpc::CompletionQueue::GOT_EVENT && !to_read_again_.empty()) {
        read_again();
        continue;
      }
      if (status != grpc::CompletionQueue::GOT_EVENT) {
        if (auto event = silence_.find_silent(calls_, now)) return event;
      } else if (tag == &wake_alarm_) {
        const std::lock_guard lock{mutex_};
        wake_pending_ = false;
        return std::nullopt;
      } else if (auto event = resume(*static_cast<SubscribeCall*>(tag), ok, now)) {
        return event;
      }
      if (now >= until) return std::nullopt;
    }
  }

  void wake() {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(wake_pending_, true))
      wake_alarm_.Set(&queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &wake_alarm_);
  }

 private:
  std::optional<StreamEvent> resume(SubscribeCall& call, bool ok, Instant now) {
    std::optional<StreamEvent> event;
    if (call.step == SubscribeCall::Step::finishing) {
      const StreamId id = call.id;
      const std::string failure = call.dial_failure.empty()
                                      ? failure_reason(call.status, call.certificates.get())
                                      : call.dial_failure;
      if (!call.closed) event = StreamEvent{StreamEvent::Kind::ended, id, {}, failure};
      calls_.erase(id);
    } else if (!ok || call.closed) {
      call.step = SubscribeCall::Step::finishing;
      call.reader->Finish(&call.status, &call);
    } else {
      if (call.step == SubscribeCall::Step::reading)
        event = StreamEvent{StreamEvent::Kind::update, call.id, decode(call, now)};
      call.step = SubscribeCall::Step::reading;
      to_read_again_.push_back(&call);
    }
    return event;
  }

  // gRPC 1.51 sends a window update for each read, so reads are put off until no event is waiting.
  void read_again() {
    SubscribeCall& call = *to_read_again_.front();
    to_read_again_.pop_front();
    call.reader->Read(&call.update, &call);
  }

  Update decode(SubscribeCall& call, Instant now) {
    if (call.update.heartbeat_ms() > 0) call.timer.heartbeat = 1ms * call.update.heartbeat_ms();
    Update update = from_wire(call.update);
    silence_.on_update(call.timer, update, now);
    return update;
  }

  // Never connected. gRPC rebuilds its event engine whenever it has been left with no channel, and
  // aborts the process if that is out of descriptors just then.
  const std::shared_ptr<grpc::Channel> keep_alive_channel_ = closed_channel();
  grpc::CompletionQueue queue_;
  std::unordered_map<StreamId, SubscribeCall> calls_;
  std::deque<SubscribeCall*> to_read_again_;
  StreamId last_id_ = 0;
  SilenceDetector silence_{clock_now()};

  std::mutex mutex_;  // Guards the next two.
  grpc::Alarm wake_alarm_;
  bool wake_pending_ = false;
};

GrpcStreams::GrpcStreams() : impl_{std::make_unique<Impl>()} {}
GrpcStreams::~GrpcStreams() = default;

StreamId GrpcStreams::open(const Channel& channel, const StreamRequest& request) {
  return impl_->open(channel, request);
}

void GrpcStreams::close(StreamId stream) { impl_->close(stream); }
std::optional<StreamEvent> GrpcStreams::next(Instant until) { return impl_->next(until); }
void GrpcStreams::wake() { impl_->wake(); }

}  // namespace precog
