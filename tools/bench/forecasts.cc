// How far ahead the agent warns and cuts, for faults that can be forecast.

#include <csignal>
#include <format>
#include <future>

#include "common/clock.h"
#include "tools/bench/agent_bench.h"
#include "tools/bench/agent_fixture.h"
#include "tools/bench/measure.h"
#include "tools/lab/redis_server.h"

namespace precog::bench {
namespace {

double seconds_since(Instant start) { return to_seconds(clock_now() - start); }

double lead_seconds(const AgentFixture& fixture, std::string_view words, Instant fault) {
  const auto line = fixture.watch.find(words, {});
  return line ? to_seconds(fault - line->at) : -std::numeric_limits<double>::infinity();
}

// Returns a function from seconds to the share of the limit in use, which reaches 1 at about 15 s.
std::function<double(double)> draw_curve(bool bursty) {
  if (!bursty) return [power = uniform(1.5, 3)](double t) { return std::pow(t / 15, power); };
  return [gap = uniform(0.4, 1.5), phase = uniform(0, 1)](double t) {
    return std::floor(t / gap + phase) * gap / 15;
  };
}

struct LeadTimes {
  double warning;
  double cut;
};

// Takes memory or connections along the curve, whatever the verdict, until the first refusal.
LeadTimes use_up(bool memory, bool bursty) {
  constexpr int steps = 400;
  const lab::RedisServer redis{{"--maxmemory", "40mb", "--maxclients", memory ? "1000" : "405"}};
  const AgentFixture fixture{{redis.address()}};
  auto writer = redis.connect();
  const std::string value(98'000, 'v');
  std::vector<BlockingConnection> leaked;
  const auto take = [&](int step) {
    if (memory) return !writer.call({"SET", std::to_string(step), value}).is_error();
    try {
      leaked.push_back(redis.connect());
      return !leaked.back().call({"PING"}).is_error();
    } catch (const ConnectionError&) {
      return false;
    }
  };
  const auto curve = draw_curve(bursty);
  const auto start = clock_now();
  for (int step = 0; take(step); ++step) {
    while (step + 1 >= steps * curve(seconds_since(start))) std::this_thread::sleep_for(5ms);
  }
  const auto refused = clock_now();
  return {lead_seconds(fixture, is_warn, refused),
          lead_seconds(fixture, memory ? R"(["growth"])" : R"(["connects"])", refused)};
}

double warning_after_plateau() {
  const lab::RedisServer redis{{"--maxclients", "200"}};
  const AgentFixture fixture{{redis.address()}};
  std::vector<BlockingConnection> pool;
  while (pool.size() < 157) {
    pool.push_back(redis.connect());
    std::this_thread::sleep_for(60ms);
  }
  const auto plateau = clock_now();
  const auto cleared = fixture.watch.find(is_ok, plateau, 15s);
  if (!cleared || fixture.watch.find(is_cut, {})) return std::numeric_limits<double>::infinity();
  return to_seconds(cleared->at - plateau);
}

void drifting_latency() {
  const lab::RedisServer redis;
  const AgentFixture fixture{{redis.address()}, true};
  auto caller = redis.connect();
  const auto start = clock_now();
  while (seconds_since(start) < 20) {
    run_script(caller, 100 * seconds_since(start) / 20);
    sleep_between(100, 500);
  }
  print_row("latency drifting for 20 s, no /proc: s from warning to first miss",
            std::format("{:.1f}", lead_seconds(fixture, is_warn, start + 20s)));
}

void recurring_stall() {
  const lab::RedisServer redis;
  const AgentFixture fixture{{redis.address()}};
  auto caller = redis.connect();
  const Duration period = from_seconds(uniform(2, 3));
  const auto start = clock_now();
  std::vector<double> leads;
  for (int turn = 1; turn <= 10; ++turn) {
    std::this_thread::sleep_until(start + turn * period);
    sleep_between(0, 10);
    const auto began = clock_now();
    run_script(caller, 250);
    if (turn >= 7) leads.push_back(1000 - fixture.delay(is_cut, began - 1s));
  }
  const auto stopped = clock_now();
  std::this_thread::sleep_for(4 * period);
  print_row("recurring stall, from its 7th time: ms cut ahead; cuts after it ends",
            std::format("{}; {}", spread(leads), fixture.watch.lines(is_cut, stopped).size()));
}

void frequent_scripts() {
  lab::RedisServer redis;
  const AgentFixture fixture{{redis.address()}};
  auto caller = redis.connect();
  const auto harmless = [&](int count) {
    const auto start = clock_now();
    for (int i = 0; i < count; ++i) {
      run_script(caller, uniform(20, 40));
      sleep_between(20, 200);
    }
    return fixture.watch.lines(is_cut, start).size();
  };
  harmless(40);
  const auto needless = harmless(80);
  std::vector<double> freezes;
  std::vector<double> scripts;
  for (int i = 0; i < 5; ++i) {
    auto start = clock_now();
    redis.process().signal(SIGSTOP);
    sleep_between(150, 200);
    redis.process().signal(SIGCONT);
    freezes.push_back(fixture.delay(is_cut, start));
    harmless(2);
    start = clock_now();
    run_script(caller, 200);
    scripts.push_back(fixture.delay(is_cut, start));
    harmless(2);
  }
  print_row("after 40 harmless scripts: cuts of 80 more", std::to_string(needless));
  print_row("  ms to cut a freeze; a long script", spread(freezes) + "; " + spread(scripts));
}

}  // namespace

// These cost little CPU, so they run side by side.
void forecast_exhaustion() {
  constexpr int repeats = 3;
  auto plateau = std::async(std::launch::async, warning_after_plateau);
  std::vector<std::pair<std::string, std::vector<std::future<LeadTimes>>>> cases;
  for (const bool memory : {true, false}) {
    for (const bool bursty : {true, false}) {
      auto& [label, runs] = cases.emplace_back();
      label = std::format("{} {}", bursty ? "bursty" : "accelerating", memory ? "fill" : "leak");
      for (int i = 0; i < repeats; ++i)
        runs.push_back(std::async(std::launch::async, use_up, memory, bursty));
    }
  }
  for (auto& [label, runs] : cases) {
    std::vector<double> warnings;
    std::vector<double> cuts;
    for (auto& run : runs) {
      const LeadTimes leads = run.get();
      warnings.push_back(leads.warning);
      cuts.push_back(leads.cut);
    }
    print_row(label + ": s before the first refusal, warning; cut",
              spread(warnings) + "; " + spread(cuts));
  }
  print_row("pool that stops at 80%: s until its warning clears",
            std::format("{:.1f}", plateau.get()));
}

void forecast_stalls() {
  auto recurring = std::async(std::launch::async, recurring_stall);
  drifting_latency();
  frequent_scripts();
  recurring.get();
}

}  // namespace precog::bench
