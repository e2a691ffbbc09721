// Whether anything harmless is cut.

#include <csignal>
#include <format>
#include <print>

#include "common/clock.h"
#include "tools/bench/rig.h"
#include "tools/lab/tcp_relay.h"

namespace precog::bench {
namespace {

void report(std::string_view label, const Rig& rig, Instant since) {
  const auto cuts = rig.watch.lines(is_cut, since);
  const auto warnings = rig.watch.lines(is_warn, since);
  print_row(std::format("{}: cuts; warnings", label),
            std::format("{}; {}", cuts.size(), warnings.size()));
  for (const auto& lines : {cuts, warnings}) {
    for (const auto& line : lines) std::println("  {}", line.text);
  }
}

// Its whole default suite, over and over.
void load(const lab::RedisServer& redis, const char* pipeline, Duration duration) {
  const lab::Process benchmark{{"redis-benchmark", "-p", std::to_string(redis.port()), "-l", "-q",
                                "-r", "100000", "-n", "200000", "-P", pipeline},
                               {}};
  std::this_thread::sleep_for(duration);
}

}  // namespace

void calm(std::chrono::seconds duration) {
  const lab::RedisServer redis;
  const Rig rig{{redis.address()}};
  auto caller = redis.connect();
  for (int i = 0; i < 5; ++i) {
    run_script(caller, 300);
    sleep_between(200, 900);
  }
  for (const char* pipeline : {"16", "1"}) {
    const auto start = clock_now();
    load(redis, pipeline, duration / 2);
    report(std::format("{} s of redis-benchmark -P {} after five stalls", duration.count() / 2,
                       pipeline),
           rig, start);
  }

  auto start = clock_now();
  for (int i = 0; i < 20; ++i) {
    rig.agent.signal(SIGSTOP);
    sleep_between(5, 400);
    rig.agent.signal(SIGCONT);
    sleep_between(20, 100);
  }
  report("the agent stopped and resumed 20 times", rig, start);

  lab::TcpRelay relay{redis.port()};
  const Rig relayed{{relay.address()}};
  start = clock_now();
  for (int connection = 0; connection < 3; ++connection) {
    relay.silence(connection);
    std::this_thread::sleep_for(2500ms);
  }
  report("each of its sockets silenced in turn", relayed, start);
}

}  // namespace precog::bench
