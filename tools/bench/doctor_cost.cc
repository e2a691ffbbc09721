// What one run of `precog doctor` takes.

#include <format>
#include <list>

#include "common/clock.h"
#include "common/text.h"
#include "redis/info.h"
#include "tools/bench/agent_bench.h"
#include "tools/bench/measure.h"
#include "tools/lab/redis_server.h"

namespace precog::bench {
namespace {

// Since CONFIG RESETSTAT.
double command_ms(BlockingConnection& redis) {
  const std::string stats = redis.call({"INFO", "commandstats"}).text;
  double microseconds = 0;
  for (const auto& [command, counts] : info_fields(stats)) {
    if (command == "cmdstat_config|resetstat") continue;
    for (const auto count : split(counts, ',')) {
      const auto [name, value] = split_once(count, '=');
      if (name == "usec") microseconds += parse_number<double>(value).value();
    }
  }
  return microseconds / 1000;
}

void time_doctor_on(int keys, int clients) {
  const lab::RedisServer redis;
  auto admin = redis.connect();
  admin.call({"DEBUG", "POPULATE", std::to_string(keys)});
  admin.call({"SLOWLOG", "RESET"});
  std::list<BlockingConnection> idle;
  while (std::ssize(idle) < clients) idle.emplace_back(redis.connect()).call({"PING"});
  std::vector<double> whole;
  std::vector<double> in_redis;
  for (int run = 0; run < 15; ++run) {
    admin.call({"CONFIG", "RESETSTAT"});
    const auto began = clock_now();
    lab::Process doctor{{lab::sibling_program("precog"), "doctor", redis.address()}, {}};
    if (doctor.wait(30s) != 0) throw std::runtime_error{"the doctor failed, or found a fault"};
    whole.push_back(ms_between(began, clock_now()));
    in_redis.push_back(command_ms(admin));
  }
  const auto label = std::format("{} keys, {} clients", keys, clients);
  print_row(label + ", ms in all", spread(whole));
  print_row(label + ", ms in Redis", spread(in_redis));
}

}  // namespace

void time_doctor() {
  time_doctor_on(0, 0);
  time_doctor_on(10'000'000, 5000);
}

}  // namespace precog::bench
