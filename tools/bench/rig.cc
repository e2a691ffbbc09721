#include "tools/bench/rig.h"

#include <algorithm>
#include <format>
#include <print>

#include "common/numbers.h"

namespace precog::bench {
namespace {

std::vector<std::string> agent_command(const std::vector<std::string>& shards,
                                       const std::string& listen, bool hide_proc,
                                       const std::string& deadline) {
  std::vector<std::string> command;
  if (hide_proc) command = {"unshare", "--map-root-user", "--pid", "--kill-child"};
  command.insert(command.end(), {lab::sibling_program("precog"), "agent", "--deadline", deadline});
  command.insert(command.end(), {"--listen", listen, "--redis"});
  command.insert(command.end(), shards.begin(), shards.end());
  return command;
}

}  // namespace

Rig::Rig(const std::vector<std::string>& shards, bool hide_proc, const std::string& deadline)
    : agent{agent_command(shards, port.address(), hide_proc, deadline), {}},
      watch{{lab::sibling_program("precog"), "watch", port.address(), "--json"}} {
  if (!watch.find(is_ok, {}, 10s)) throw std::runtime_error{"the agent did not start"};
  std::this_thread::sleep_for(1s);
}

double Rig::delay(std::string_view words, Instant since) const {
  const auto line = watch.find(words, since, 5s);
  return line ? ms_between(since, line->at) : std::numeric_limits<double>::infinity();
}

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
