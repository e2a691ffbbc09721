// How soon verdicts cross a relay and reach many subscribers, and what a relay costs.
#include <absl/synchronization/mutex.h>
#include <grpcpp/create_channel.h>
#include <precog/v1/verdicts.grpc.pb.h>

#include <atomic>
#include <csignal>
#include <format>
#include <list>

#include "common/clock.h"
#include "common/numbers.h"
#include "subscription/dialer.h"
#include "tools/bench/measure.h"
#include "tools/bench/process_usage.h"
#include "tools/bench/simulated_hosts.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/verdict_recorder.h"

namespace precog::bench {
namespace {

struct Host {
  void signal(int number) {
    sidecar.process().signal(number);
    redis.process().signal(number);
  }

  lab::RedisServer redis;
  lab::AgentProcess sidecar{{"--redis", redis.address()}};
};

void relay() {
  Host host;
  const Host other;
  lab::AgentProcess relay{{"--upstream", host.sidecar.address(), other.sidecar.address()}};
  lab::VerdictRecorder watcher{{.agents = {relay.address()}, .shards = {host.redis.address()}}};
  watcher.await(State::ok);
  std::this_thread::sleep_for(1s);
  const auto time = [&](const char* label, const std::function<void(int)>& signal) {
    std::vector<double> delays;
    for (int i = 0; i < 31; ++i) {
      sleep_between(100, 200);
      const auto start = clock_now();
      signal(SIGSTOP);
      const auto is_this_cut = [](const Verdict& verdict) { return verdict.state == State::cut; };
      auto cut = watcher.await(is_this_cut);
      while (cut.at < start) cut = watcher.await(is_this_cut);
      delays.push_back(ms_between(start, cut.at));
      std::this_thread::sleep_until(start + 300ms);
      signal(SIGCONT);
      watcher.await(State::ok);
    }
    print_row(label, spread(delays));
  };
  time("frozen shard: ms to the cut", [&](int signal) { host.redis.process().signal(signal); });
  time("frozen shard and sidecar: ms to the cut", [&](int signal) { host.signal(signal); });

  for (lab::Process* paused : {&host.sidecar.process(), &relay.process()}) {
    const auto before = std::ssize(watcher.changes());
    for (int i = 0; i < 20; ++i) {
      sleep_between(50, 100);
      paused->signal(SIGSTOP);
      sleep_between(10, 400);
      paused->signal(SIGCONT);
    }
    std::this_thread::sleep_for(200ms);
    const auto changes = watcher.changes();
    const auto cuts = std::count_if(changes.begin() + before, changes.end(),
                                    [](const auto& c) { return c.verdict.state == State::cut; });
    print_row(std::format("cuts in 20 pauses of the {}",
                          paused == &relay.process() ? "relay" : "sidecar"),
              std::to_string(cuts));
  }
}

void fan_out(int subscribers) {
  Host host;
  lab::VerdictRecorder{{.agents = {host.sidecar.address()}}}.await(State::ok);

  // A subscriber that never reads. Its flow-control window fills within the snapshot.
  grpc::ChannelArguments narrow;
  narrow.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  narrow.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  narrow.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 16);
  grpc::ClientContext context;
  v1::Verdicts::Stub stub{grpc::CreateCustomChannel(host.sidecar.address(),
                                                    grpc::InsecureChannelCredentials(), narrow)};
  const auto stuck = stub.Subscribe(&context, {});

  const Dialer dialer{{}, {}, false};
  GrpcStreams streams;
  const auto read_until = [&](bool cut, int count) {
    std::map<StreamId, Instant> received;
    const auto give_up = clock_now() + 10s;
    while (std::ssize(received) < count) {
      const auto event = streams.next(give_up);
      if (!event || clock_now() > give_up) throw std::runtime_error{"a subscriber was not told"};
      for (const Verdict& verdict : event->update.verdicts) {
        if ((verdict.state == State::cut) == cut) received.emplace(event->stream, clock_now());
      }
    }
    return received;
  };
  for (int i = 1; i < subscribers; ++i) {
    streams.open(dialer.dial({parse_agent_address(host.sidecar.address())}),
                 {.shards = {host.redis.address()}, .heartbeat = SubscriptionOptions{}.heartbeat});
    read_until(false, 1);
  }
  std::vector<double> delays;
  std::vector<double> quickest;
  std::vector<double> slowest;
  for (int round = 0; round < 21; ++round) {
    const auto start = clock_now() + from_seconds(uniform(0.2, 0.4));
    while (clock_now() < start) streams.next(start);
    const auto frozen = clock_now();
    host.redis.process().signal(SIGSTOP);
    for (const auto& [stream, at] : read_until(true, subscribers - 1))
      delays.push_back(ms_between(frozen, at));
    const auto [first, last] = std::minmax_element(delays.end() - (subscribers - 1), delays.end());
    quickest.push_back(*first);
    slowest.push_back(*last);
    // Past the deadline, or the agent would learn that this shard's freezes are harmless.
    while (clock_now() < frozen + 300ms) streams.next(frozen + 300ms);
    host.redis.process().signal(SIGCONT);
    read_until(false, subscribers - 1);
  }
  print_row(std::format("ms from a freeze to {} subscribers: median; p99", subscribers),
            std::format("{:.1f}; {:.1f}", median(delays), quantile(delays, 0.99)));
  print_row("ms to the first of them; to the last", spread(quickest) + "; " + spread(slowest));
  const auto before = host.sidecar.process().cpu_time();
  for (const auto end = clock_now() + 5s; clock_now() < end;) streams.next(end);
  print_row("the agent between cuts: percent of a core; RSS in MB",
            std::format("{:.1f}; {:.0f}", 100.0 * (host.sidecar.process().cpu_time() - before) / 5s,
                        resident_megabytes(host.sidecar.process().pid())));
  context.TryCancel();
}

void scale(int shards, int sidecars) {
  SimulatedHosts hosts{sidecars, shards};
  auto arguments = hosts.addresses();
  arguments.insert(arguments.begin(), "--upstream");
  lab::AgentProcess relay{arguments};
  std::atomic<int> received = 0;
  std::atomic<int> blind = 0;
  const auto start = clock_now();
  const Subscription subscription{{.agents = {relay.address()}}, [&](const Verdict& verdict) {
                                    ++(verdict.state == State::ok ? received : blind);
                                  }};
  if (!lab::eventually([&] { return received >= shards; })) {
    throw std::runtime_error{"the relay did not pass on every shard"};
  }
  print_row("ms from the relay's start to every verdict",
            std::format("{:.0f}", ms_between(start, clock_now())));
  std::this_thread::sleep_for(3s);
  for (const bool busy : {false, true}) {
    constexpr auto period = 15s;
    hosts.repeat_verdicts(busy);
    received = blind = 0;
    const auto sent = hosts.messages_sent();
    const double share = cpu_shares({&relay.process()}, period).front();
    print_row(std::format("{}: percent of a core; RSS in MB", busy ? "busy" : "calm"),
              std::format("{:.0f}; {:.0f}", share, resident_megabytes(relay.process().pid())));
    print_row("  messages in a second; verdicts out a second; shards gone blind",
              std::format("{}; {}; {}", (hosts.messages_sent() - sent) / period.count(),
                          received / period.count(), blind.load()));
  }
}

}  // namespace
}  // namespace precog::bench

int main(int argc, char** argv) {
  using namespace precog::bench;
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const auto size = [&](int place, int usual) {
    return argc > place ? std::stoi(argv[place]) : usual;
  };
  return run_part("fleet_bench relay | fan-out [SUBSCRIBERS] | scale [SHARDS SIDECARS]",
                  argc > 1 ? argv[1] : "",
                  {{"relay", relay},
                   {"fan-out", [&] { fan_out(size(2, 1000)); }},
                   {"scale", [&] { scale(size(2, 5200), size(3, 434)); }}});
}
