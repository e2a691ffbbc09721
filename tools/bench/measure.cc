#include "tools/bench/measure.h"

#include <algorithm>
#include <format>
#include <print>
#include <random>
#include <thread>

#include "common/numbers.h"
#include "tools/lab/redis_server.h"

namespace precog::bench {

double ms_between(Instant from, Instant to) {
  return std::chrono::duration<double, std::milli>{to - from}.count();
}

std::string spread(const std::vector<double>& values) {
  const auto [least, greatest] = std::ranges::minmax(values);
  return std::format("{:.1f} ({:.1f} to {:.1f})", median(values), least, greatest);
}

void print_row(std::string_view label, std::string_view figure) {
  std::println("{:<66} {}", label, figure);
  std::fflush(stdout);
}

double uniform(double low, double high) {
  thread_local std::mt19937 random{std::random_device{}()};
  return std::uniform_real_distribution{low, high}(random);
}

void sleep_between(double low_ms, double high_ms) {
  std::this_thread::sleep_for(1ms * uniform(low_ms, high_ms));
}

void run_script(BlockingConnection& connection, double ms) {
  connection.call({"EVAL", lab::busy_script, "0", std::to_string(1000 * ms)});
}

int run_part(const char* usage, const std::string& name, const Parts& parts) {
  if (!parts.contains(name)) {
    std::println(stderr, "usage: {}", usage);
    return 2;
  }
  lab::allow_many_descriptors();
  try {
    parts.at(name)();
    return 0;
  } catch (const std::exception& error) {
    std::println(stderr, "{}: {}", name, error.what());
    return 1;
  }
}

}  // namespace precog::bench
