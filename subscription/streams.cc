#include "subscription/streams.h"

#include <grpcpp/alarm.h>
#include <precog/v1/verdicts.grpc.pb.h>

#include <deque>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "common/clock.h"
#include "net/channel.h"
#include "proto/wire.h"
#include "subscription/pause_detector.h"

namespace precog {
namespace {

using Kind = Streams::Event::Kind;

constexpr auto snapshot_timeout = 3s;
constexpr auto never = Instant::max();

// It has one operation in flight, whose tag is its address, or else waits to read again.
struct Call {
  enum class Step { starting, reading, finishing };

  Streams::Id id = 0;
  std::shared_ptr<Certificates> certificates;
  std::chrono::milliseconds heartbeat{};
  int missed_heartbeats = 0;
  Step step = Step::starting;
  bool closed = false;
  Instant silent_at;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReader<v1::Update>> reader;
  v1::Update update;
  grpc::Status status;
};

}  // namespace

class Streams::Impl {
 public:
  ~Impl() {
    for (const auto& [id, call] : calls_) close(id);
    while (!resting_.empty()) read_again();
    void* tag = nullptr;
    bool ok = false;
    while (!calls_.empty() && queue_.Next(&tag, &ok)) {
      if (tag != &bell_) resume(*static_cast<Call*>(tag), ok, clock_now());
    }
    queue_.Shutdown();
    while (queue_.Next(&tag, &ok)) {
    }
  }

  Id open(const Channel& channel, const Request& request) {
    v1::SubscribeRequest wire;
    for (const auto& shard : request.shards) wire.add_shards(shard);
    wire.set_heartbeat_ms(request.heartbeat.count());
    Call& call = calls_[++last_id_];
    call.id = last_id_;
    call.certificates = channel.certificates;
    call.heartbeat = request.heartbeat;
    call.missed_heartbeats = request.missed_heartbeats;
    expect(call, clock_now() + snapshot_timeout);
    call.reader =
        v1::Verdicts::Stub{channel.grpc}.AsyncSubscribe(&call.context, wire, &queue_, &call);
    return call.id;
  }

  void close(Id stream) {
    const auto found = calls_.find(stream);
    if (found == calls_.end()) return;
    found->second.closed = true;
    found->second.silent_at = never;
    found->second.context.TryCancel();
  }

  std::optional<Event> next(Instant until) {
    while (true) {
      const auto wake = std::min({until, next_check(), clock_now() + 1h});
      void* tag = nullptr;
      bool ok = false;
      const auto status = queue_.AsyncNext(
          &tag, &ok, resting_.empty() ? grpc_deadline(wake) : gpr_inf_past(GPR_CLOCK_MONOTONIC));
      const auto now = clock_now();
      pauses_.wake(wake, now);
      if (status != grpc::CompletionQueue::GOT_EVENT && !resting_.empty()) {
        read_again();
        continue;
      }
      if (status != grpc::CompletionQueue::GOT_EVENT) {
        // Only with the queue empty, so that an update which has come is never taken for silence.
        if (auto event = find_silence(now)) return event;
      } else if (tag == &bell_) {
        const std::lock_guard lock{mutex_};
        ringing_ = false;
        return std::nullopt;
      } else if (auto event = resume(*static_cast<Call*>(tag), ok, now)) {
        return event;
      }
      if (now >= until) return std::nullopt;
    }
  }

  void wake() {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(ringing_, true))
      bell_.Set(&queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &bell_);
  }

 private:
  Instant next_check() const { return std::max(check_at_, pauses_.caught_up_at()); }

  void expect(Call& call, Instant by) {
    call.silent_at = by;
    check_at_ = std::min(check_at_, by);
  }

  std::optional<Event> find_silence(Instant now) {
    if (now < next_check()) return std::nullopt;
    auto soonest = never;
    for (auto& [id, call] : calls_) {
      if (call.silent_at <= now) {
        call.silent_at = never;
        return Event{.kind = Kind::silent, .stream = id};
      }
      soonest = std::min(soonest, call.silent_at);
    }
    check_at_ = soonest;
    return std::nullopt;
  }

  std::optional<Event> resume(Call& call, bool ok, Instant now) {
    std::optional<Event> event;
    if (call.step == Call::Step::finishing) {
      const Id id = call.id;
      if (!call.closed)
        event = Event{Kind::ended, id, {}, failure_reason(call.status, call.certificates.get())};
      calls_.erase(id);
    } else if (!ok || call.closed) {
      call.step = Call::Step::finishing;
      call.reader->Finish(&call.status, &call);
    } else {
      if (call.step == Call::Step::reading) event = Event{Kind::update, call.id, take(call, now)};
      call.step = Call::Step::reading;
      resting_.push_back(&call);
    }
    return event;
  }

  // gRPC 1.51 sends a window update for each read, so reads wait until nothing else does.
  void read_again() {
    Call& call = *resting_.front();
    resting_.pop_front();
    call.reader->Read(&call.update, &call);
  }

  Update take(Call& call, Instant now) {
    if (call.update.heartbeat_ms() > 0) call.heartbeat = 1ms * call.update.heartbeat_ms();
    expect(call, now + call.missed_heartbeats * call.heartbeat);
    Update update = from_wire(call.update);
    pauses_.shorten_leases(update, now);
    return update;
  }

  // Never connected. gRPC rebuilds its event engine whenever it has been left with no channel, and
  // aborts the process if that is out of descriptors just then.
  const std::shared_ptr<grpc::Channel> anchor_ = open_channel({.socket_path = "/dev/null"});
  grpc::CompletionQueue queue_;
  std::unordered_map<Id, Call> calls_;
  std::deque<Call*> resting_;
  Id last_id_ = 0;
  Instant check_at_ = never;  // No call falls silent before this.
  PauseDetector pauses_{clock_now()};

  std::mutex mutex_;  // Guards the next two.
  grpc::Alarm bell_;
  bool ringing_ = false;
};

Streams::Streams() : impl_{std::make_unique<Impl>()} {}
Streams::~Streams() = default;

Streams::Id Streams::open(const Channel& channel, const Request& request) {
  return impl_->open(channel, request);
}

void Streams::close(Id stream) { impl_->close(stream); }
std::optional<Streams::Event> Streams::next(Instant until) { return impl_->next(until); }
void Streams::wake() { impl_->wake(); }

}  // namespace precog
