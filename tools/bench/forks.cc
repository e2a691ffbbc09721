// Whether the forks of a real server are cut before they begin.

#include <format>

#include "common/clock.h"
#include "tools/bench/rig.h"
#include "tools/drill/injector.h"
#include "tools/lab/eventually.h"

namespace precog::bench {
namespace {

constexpr std::size_t forks = 4;

// Under steady writes. A fork began its own length before the first INFO that counts it.
void time_forks(const char* rule, const lab::RedisServer& redis, const Rig& rig) {
  auto writer = redis.connect();
  const auto statistic = [&](std::string_view label) {
    return std::llround(drill::info_field(writer.call({"INFO", "stats"}), label));
  };
  const std::string value(100, 'v');
  std::vector<double> lengths;
  std::vector<double> leads;
  for (auto seen = statistic("total_forks"); lengths.size() < forks;) {
    std::this_thread::sleep_for(2ms);
    writer.call({"SET", "changed", value});
    if (statistic("total_forks") == seen) continue;
    const auto ended = clock_now();
    ++seen;
    const std::chrono::microseconds length{statistic("latest_fork_usec")};
    const auto began = ended - length;
    lengths.push_back(ms_between(began, ended));
    auto lines = rig.watch.lines("", {});
    std::erase_if(lines, [&](const auto& line) { return line.at >= began; });
    const std::string& standing = lines.back().text;
    if (standing.find(is_cut) != std::string::npos &&
        standing.find(R"("cause":"fork")") != std::string::npos) {
      leads.push_back(ms_between(lines.back().at, began));
    }
  }
  print_row(std::format("{}: ms of a fork; forks cut ahead; by ms", rule),
            std::format("{}; {} of {}; {}", spread(lengths), leads.size(), forks,
                        leads.empty() ? "none" : spread(leads)));
}

}  // namespace

// A fork outlasts an ordinary deadline only at tens of gigabytes, so the deadline is short instead.
void foresee_forks() {
  const lab::RedisServer redis;
  for (int part = 0; part < 20; ++part) {
    redis.call({"DEBUG", "POPULATE", "100", std::to_string(part), "1000000"});
  }
  const Rig rig{{redis.address()}, false, "15ms"};
  redis.call({"CONFIG", "SET", "save", "4 1"});
  time_forks("save by time", redis, rig);
  redis.call({"CONFIG", "SET", "save", "1 3000"});
  time_forks("save by changes", redis, rig);
  redis.call({"CONFIG", "SET", "save", "", "appendonly", "yes", "auto-aof-rewrite-min-size", "1",
              "auto-aof-rewrite-percentage", "1"});
  lab::eventually([&] { return redis.says({"INFO", "persistence"}, "aof_rewrite_in_progress:1"); });
  time_forks("AOF rewrite", redis, rig);
}

}  // namespace precog::bench
