// Whether the forks of a real server are cut before they begin.

#include <format>

#include "common/clock.h"
#include "tools/bench/agent_bench.h"
#include "tools/bench/agent_fixture.h"
#include "tools/bench/measure.h"
#include "tools/drill/fault_injector.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"

namespace precog::bench {
namespace {

constexpr std::size_t forks_to_time = 4;

// Writes steadily and polls INFO. A fork is taken to have ended at the first INFO that counts it.
void time_forks(const char* rule, const lab::RedisServer& redis, const AgentFixture& fixture) {
  auto writer = redis.connect();
  const auto statistic = [&](std::string_view label) {
    return std::llround(lab::info_number(writer.call({"INFO", "stats"}), label));
  };
  const std::string value(100, 'v');
  std::vector<double> lengths;
  std::vector<double> leads;
  for (auto seen = statistic("total_forks"); lengths.size() < forks_to_time;) {
    std::this_thread::sleep_for(2ms);
    writer.call({"SET", "changed", value});
    if (statistic("total_forks") == seen) continue;
    const auto ended = clock_now();
    ++seen;
    const Duration length{statistic("latest_fork_usec")};
    const auto began = ended - length;
    lengths.push_back(ms_between(began, ended));
    auto lines = fixture.watch.lines("", {});
    std::erase_if(lines, [&](const auto& line) { return line.at >= began; });
    const std::string& latest = lines.back().text;
    if (latest.contains(is_cut) && latest.contains(R"("cause":"fork")")) {
      leads.push_back(ms_between(lines.back().at, began));
    }
  }
  print_row(std::format("{}: ms of a fork; forks cut ahead; by ms", rule),
            std::format("{}; {} of {}; {}", spread(lengths), leads.size(), forks_to_time,
                        leads.empty() ? "none" : spread(leads)));
}

}  // namespace

// A fork outlasts an ordinary deadline only at tens of gigabytes, so the deadline is short instead.
void forecast_forks() {
  const lab::RedisServer redis;
  for (int part = 0; part < 20; ++part) {
    redis.call({"DEBUG", "POPULATE", "100", std::to_string(part), "1000000"});
  }
  const AgentFixture fixture{{redis.address()}, false, "15ms"};
  redis.call({"CONFIG", "SET", "save", "4 1"});
  time_forks("save by time", redis, fixture);
  redis.call({"CONFIG", "SET", "save", "1 3000"});
  time_forks("save by changes", redis, fixture);
  redis.call({"CONFIG", "SET", "save", "", "appendonly", "yes", "auto-aof-rewrite-min-size", "1",
              "auto-aof-rewrite-percentage", "1"});
  lab::eventually(
      [&] { return redis.reply_contains({"INFO", "persistence"}, "aof_rewrite_in_progress:1"); });
  time_forks("AOF rewrite", redis, fixture);
}

}  // namespace precog::bench
