// How soon a sudden fault reaches `precog watch --json`, and what the watching costs.

#include <csignal>
#include <format>
#include <list>

#include "common/clock.h"
#include "tools/bench/agent_bench.h"
#include "tools/bench/agent_fixture.h"
#include "tools/bench/measure.h"
#include "tools/bench/process_usage.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/reserved_port.h"

namespace precog::bench {
namespace {

constexpr int stall_repeats = 9;

void freeze(lab::RedisServer& redis, std::chrono::milliseconds length) {
  redis.process().signal(SIGSTOP);
  std::this_thread::sleep_for(length);
  redis.process().signal(SIGCONT);
}

// `fault` must return once the server answers again.
void time_fault(const char* name, const lab::RedisServer& redis,
                const std::function<void()>& fault) {
  const AgentFixture fixture{{redis.address()}};
  std::vector<double> cuts;
  std::vector<double> lifts;
  for (int i = 0; i < stall_repeats; ++i) {
    sleep_between(50, 250);
    const auto start = clock_now();
    fault();
    const auto end = clock_now();
    cuts.push_back(fixture.delay(is_cut, start));
    lifts.push_back(fixture.delay(is_ok, start) - ms_between(start, end));
  }
  print_row(std::format("{}: ms to the cut; to its lifting", name),
            spread(cuts) + "; " + spread(lifts));
}

void time_kills() {
  std::vector<double> cuts;
  for (int i = 0; i < 5; ++i) {
    lab::RedisServer redis;
    redis.call({"DEBUG", "POPULATE", "1000", "key", "1000000"});
    const AgentFixture fixture{{redis.address()}};
    sleep_between(0, 5);
    const auto start = clock_now();
    redis.process().signal(SIGKILL);
    cuts.push_back(fixture.delay(is_cut, start));
  }
  print_row("kill -9 of a 1 GB server: ms to the cut", spread(cuts));
}

void time_write_fault(const char* name, const char* scopes,
                      const std::function<void(const lab::RedisServer&)>& fault) {
  std::vector<double> cuts;
  for (int i = 0; i < 3; ++i) {
    const lab::RedisServer redis;
    const AgentFixture fixture{{redis.address()}};
    sleep_between(0, 100);
    const auto start = clock_now();
    fault(redis);
    cuts.push_back(fixture.delay(std::format(R"("scopes":["{}"])", scopes), start));
  }
  print_row(std::format("{}: ms to a cut of {} alone", name, scopes), spread(cuts));
}

}  // namespace

void time_detection() {
  lab::RedisServer redis;
  auto caller = redis.connect();
  time_fault("freeze", redis, [&] { freeze(redis, 200ms); });
  time_fault("long script", redis, [&] { run_script(caller, 200); });
  time_fault("DEBUG SLEEP", redis, [&] { caller.call({"DEBUG", "SLEEP", "0.2"}); });
  time_fault("CLIENT PAUSE", redis, [&] {
    caller.call({"CLIENT", "PAUSE", "200", "ALL"});
    caller.call({"PING"});
  });
  caller.call({"DEBUG", "POPULATE", "2000000"});
  time_fault("KEYS over 2 million", redis, [&] { caller.call({"KEYS", "*none*"}); });
  time_kills();

  time_write_fault("write pause", "writes",
                   [](auto& r) { r.call({"CLIENT", "PAUSE", "9000", "WRITE"}); });
  time_write_fault("NOREPLICAS", "writes",
                   [](auto& r) { r.call({"CONFIG", "SET", "min-replicas-to-write", "1"}); });
  time_write_fault("OOM", "growth", [](auto& r) { r.call({"CONFIG", "SET", "maxmemory", "1"}); });
  time_write_fault("MISCONF", "writes", [](auto& r) {
    r.call({"CONFIG", "SET", "save", "3600 1"});
    std::filesystem::remove_all(r.directory().path());
    r.call({"BGSAVE"});
  });

  const AgentFixture fixture{{redis.address()}};
  const auto start = clock_now();
  redis.process().signal(SIGSTOP);
  fixture.delay(is_cut, start);
  const auto killed = clock_now();
  fixture.agent.signal(SIGKILL);
  print_row("agent killed during a cut: ms to blind",
            std::format("{:.1f}", fixture.delay("blind", killed)));
}

void compare_with_haproxy() {
  lab::RedisServer redis;
  AgentFixture fixture{{redis.address()}};
  const lab::ReservedPort front;
  const std::string configuration =
      redis.directory().write("haproxy.cfg", std::format(R"(
global
  nbthread 1
  log stdout format raw daemon
listen redis
  log global
  bind {}
  timeout connect 5ms
  timeout check 5ms
  timeout client 1m
  timeout server 1m
  option redis-check
  server shard {} check inter 5ms fall 1 rise 1
)",
                                                         front.address(), redis.address()));
  TimedOutput haproxy{{lab::haproxy_program(), "-f", configuration}};
  constexpr std::string_view is_down = "is DOWN";
  std::this_thread::sleep_for(1s);
  const auto shares = cpu_shares({&fixture.agent, &haproxy.process()});

  std::vector<double> ours;
  std::vector<double> theirs;
  for (int i = 0; i < 61; ++i) {
    sleep_between(50, 300);
    const auto start = clock_now();
    freeze(redis, 120ms);
    ours.push_back(fixture.delay(is_cut, start));
    theirs.push_back(ms_between(start, haproxy.find(is_down, start, 5s).value().at));
  }
  auto caller = redis.connect();
  int our_cuts = 0;
  int their_cuts = 0;
  constexpr int scripts = 40;
  for (int i = 0; i < scripts; ++i) {
    sleep_between(50, 150);
    const auto start = clock_now();
    run_script(caller, uniform(20, 40));
    our_cuts += fixture.watch.find(is_cut, start) ? 1 : 0;
    their_cuts += haproxy.find(is_down, start) ? 1 : 0;
  }
  print_row("freeze, ms to the verdict: precog; HAProxy", spread(ours) + "; " + spread(theirs));
  print_row("percent of a core: precog; HAProxy",
            std::format("{:.2f}; {:.2f}", shares[0], shares[1]));
  print_row(std::format("cuts on the first {} harmless scripts: precog; HAProxy", scripts),
            std::format("{}; {}", our_cuts, their_cuts));
}

void measure_cost() {
  print_row("shards",
            "ms to start; percent of a core; RSS in MB; percent added to each; freeze, ms");
  for (const int count : {1, 12, 50, 120, 500}) {
    std::list<lab::RedisServer> servers(count);
    std::vector<std::string> addresses;
    for (const auto& server : servers) addresses.push_back(server.address());
    const double idle = cpu_shares({&servers.front().process()}).front();
    AgentFixture fixture{addresses};
    if (!lab::eventually([&] { return std::ssize(fixture.watch.lines(is_ok, {})) >= count; })) {
      throw std::runtime_error{"the agent did not reach every shard"};
    }
    const double start_up =
        ms_between(fixture.started, fixture.watch.lines(is_ok, {}).at(count - 1).at);
    const auto shares = cpu_shares({&fixture.agent, &servers.front().process()});
    std::vector<double> cuts;
    for (int i = 0; i < 15; ++i) {
      sleep_between(50, 100);
      const auto start = clock_now();
      freeze(*std::next(servers.begin(), static_cast<int>(uniform(0, count))), 120ms);
      cuts.push_back(fixture.delay(is_cut, start));
    }
    print_row(std::to_string(count),
              std::format("{:.0f}; {:.2f}; {:.0f}; {:.2f}; {}", start_up, shares[0],
                          resident_megabytes(fixture.agent.pid()), shares[1] - idle, spread(cuts)));
  }
}

}  // namespace precog::bench
