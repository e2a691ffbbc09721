#include "tools/bench/simulated_hosts.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <precog/v1/verdicts.grpc.pb.h>

#include <atomic>
#include <format>
#include <list>
#include <map>
#include <thread>

#include "common/clock.h"
#include "net/channel.h"
#include "proto/wire.h"

namespace precog::bench {

class SimulatedHosts::Impl {
 public:
  Impl(int hosts, int shards) : ports(hosts), shards_{shards} {
    grpc::ServerBuilder builder;
    for (int& port : ports)
      builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.RegisterService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) throw std::runtime_error{"the simulated hosts cannot listen"};
    thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
  }

  ~Impl() {
    thread_.request_stop();
    thread_.join();
    server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
    queue_->Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
    }
  }

  std::vector<int> ports;
  std::atomic<bool> repeats = false;
  std::atomic<std::int64_t> sent = 0;

 private:
  struct Stream {
    grpc::ServerContext context;
    v1::SubscribeRequest request;
    grpc::ServerAsyncWriter<v1::Update> writer{&context};
    std::vector<Verdict> verdicts;
    Instant heartbeat_at;
    Instant verdict_at;
    std::size_t turn = 0;
  };

  void run(const std::stop_token& stop) {
    accept_stream();
    while (!stop.stop_requested()) {
      const auto wake = idle_.empty() ? clock_now() + 10ms : idle_.begin()->first;
      void* tag = nullptr;
      bool ok = false;
      if (queue_->AsyncNext(&tag, &ok, grpc_deadline(wake)) == grpc::CompletionQueue::GOT_EVENT &&
          ok) {
        resume(*static_cast<Stream*>(tag));
      }
      while (!idle_.empty() && idle_.begin()->first <= clock_now())
        send_update(*idle_.extract(idle_.begin()).mapped());
    }
  }

  void accept_stream() {
    Stream& stream = streams_.emplace_back();
    service_.RequestSubscribe(&stream.context, &stream.request, &stream.writer, queue_.get(),
                              queue_.get(), &stream);
  }

  void resume(Stream& stream) {
    if (&stream == &streams_.back()) return send_snapshot(stream);
    if (stream.verdicts.empty()) return;
    idle_.emplace(repeats ? std::min(stream.heartbeat_at, stream.verdict_at) : stream.heartbeat_at,
                  &stream);
  }

  // Each stream that subscribes to everything acts as the next host.
  void send_snapshot(Stream& stream) {
    accept_stream();
    v1::Update update;
    update.set_snapshot(true);
    update.set_heartbeat_ms(stream.request.heartbeat_ms());
    if (stream.request.shards().empty()) {
      const int hosts = static_cast<int>(ports.size());
      const int host = next_host_++ % hosts;
      for (int shard = host; shard < shards_; shard += hosts) {
        const int port = 7000 + shard / hosts;
        stream.verdicts.push_back({.state = State::ok,
                                   .evidence = "answers in 0.1 ms, with 41% of its memory in use",
                                   .role = Role::primary,
                                   .shard = std::format("simulated:host-{}:{}", host, port),
                                   .aliases = {std::format("simulated:alias-{}:{}", host, port)},
                                   .cluster = std::format("cluster-{}", shard % 42),
                                   .deadline = 250ms,
                                   .epoch = 1});
        *update.add_verdicts() = to_wire(stream.verdicts.back());
      }
    }
    write(stream, update);
  }

  void send_update(Stream& stream) {
    v1::Update update;
    if (const auto now = clock_now(); repeats && now >= stream.verdict_at) {
      const auto interval = Duration{1s} / std::ssize(stream.verdicts);
      stream.verdict_at = std::max(stream.verdict_at, now - interval / 2) + interval;
      Verdict& verdict = stream.verdicts[stream.turn++ % stream.verdicts.size()];
      ++verdict.sequence;
      *update.add_verdicts() = to_wire(verdict);
    }
    write(stream, update);
  }

  void write(Stream& stream, const v1::Update& update) {
    stream.heartbeat_at = clock_now() + 1ms * stream.request.heartbeat_ms();
    stream.writer.Write(update, &stream);
    ++sent;
  }

  const int shards_;
  v1::Verdicts::AsyncService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::list<Stream> streams_;  // The last awaits a subscriber.
  std::multimap<Instant, Stream*> idle_;
  int next_host_ = 0;
  std::jthread thread_;
};

SimulatedHosts::SimulatedHosts(int hosts, int shards)
    : impl_{std::make_unique<Impl>(hosts, shards)} {}
SimulatedHosts::~SimulatedHosts() = default;

std::vector<std::string> SimulatedHosts::addresses() const {
  std::vector<std::string> addresses;
  addresses.reserve(impl_->ports.size());
  for (const int port : impl_->ports) addresses.push_back(std::format("127.0.0.1:{}", port));
  return addresses;
}

void SimulatedHosts::repeat_verdicts(bool repeat) { impl_->repeats = repeat; }
std::int64_t SimulatedHosts::messages_sent() const { return impl_->sent; }

}  // namespace precog::bench
