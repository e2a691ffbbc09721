// Counts cuts and warnings under harmless load and disturbances.

#include <csignal>
#include <format>
#include <print>

#include "common/clock.h"
#include "tools/bench/agent_bench.h"
#include "tools/bench/agent_fixture.h"
#include "tools/bench/measure.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/tcp_forwarder.h"

namespace precog::bench {
namespace {

void print_cuts(std::string_view label, const AgentFixture& fixture, Instant since) {
  const auto cuts = fixture.watch.lines(is_cut, since);
  const auto warnings = fixture.watch.lines(is_warn, since);
  print_row(std::format("{}: cuts; warnings", label),
            std::format("{}; {}", cuts.size(), warnings.size()));
  for (const auto& lines : {cuts, warnings}) {
    for (const auto& line : lines) std::println("  {}", line.text);
  }
}

// Runs its whole default suite, over and over.
void run_redis_benchmark(const lab::RedisServer& redis, const char* pipeline, Duration duration) {
  const lab::Process benchmark{{"redis-benchmark", "-p", std::to_string(redis.port()), "-l", "-q",
                                "-r", "100000", "-n", "200000", "-P", pipeline},
                               {}};
  std::this_thread::sleep_for(duration);
}

}  // namespace

void count_needless_cuts(std::chrono::seconds duration) {
  const lab::RedisServer redis;
  const AgentFixture fixture{{redis.address()}};
  auto caller = redis.connect();
  for (int i = 0; i < 5; ++i) {
    run_script(caller, 300);
    sleep_between(200, 900);
  }
  for (const char* pipeline : {"16", "1"}) {
    const auto start = clock_now();
    run_redis_benchmark(redis, pipeline, duration / 2);
    print_cuts(std::format("{} s of redis-benchmark -P {} after five stalls", duration.count() / 2,
                           pipeline),
               fixture, start);
  }

  auto start = clock_now();
  for (int i = 0; i < 20; ++i) {
    fixture.agent.signal(SIGSTOP);
    sleep_between(5, 400);
    fixture.agent.signal(SIGCONT);
    sleep_between(20, 100);
  }
  print_cuts("the agent stopped and resumed 20 times", fixture, start);

  lab::TcpForwarder relay{redis.port()};
  const AgentFixture relayed{{relay.address()}};
  start = clock_now();
  for (int connection = 0; connection < 3; ++connection) {
    relay.silence(connection);
    std::this_thread::sleep_for(2500ms);
  }
  print_cuts("each of its sockets silenced in turn", relayed, start);
}

}  // namespace precog::bench
