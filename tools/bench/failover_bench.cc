// Freezes a primary under load until its replica is promoted, and prints a table for
// docs/benchmarks.md.

#include <algorithm>
#include <format>
#include <functional>
#include <print>
#include <ranges>

#include "common/numbers.h"
#include "common/text.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/cluster.h"
#include "tools/lab/failover_trial.h"
#include "tools/lab/sentinel_set.h"

namespace precog {
namespace {

using lab::FailoverStats;

constexpr auto failure_timeout = 1s;

FailoverStats trial(StoreOptions options, const std::vector<std::string>& agent_arguments,
                    const std::string& key, lab::RedisServer& primary, lab::RedisServer& replica) {
  std::optional<lab::AgentProcess> agent;
  options.gate.agents.clear();
  if (!agent_arguments.empty()) options.gate.agents = {agent.emplace(agent_arguments).address()};
  return lab::run_failover_trial(std::move(options), key, primary, replica);
}

FailoverStats on_cluster(bool with_agent, const char* reads_when_down) {
  lab::Cluster cluster{{.node_timeout = failure_timeout,
                        .arguments = {"--cluster-allow-reads-when-down", reads_when_down}}};
  // The seed is the node that freezes.
  const std::string seed = cluster.primary(0).address();
  std::vector<std::string> arguments;
  if (with_agent) arguments = {"--cluster", seed};
  return trial({.cluster = {seed}}, arguments, cluster.key_on(0), cluster.primary(0),
               cluster.replica(0));
}

FailoverStats on_sentinel(bool with_agent) {
  lab::SentinelSet set{{.down_after = failure_timeout}};
  const std::string seed = set.sentinel().address();
  std::vector<std::string> arguments;
  if (with_agent) arguments = {"--sentinel", seed};
  return trial({.sentinel = {.addresses = {seed}, .set = set.name()}}, arguments, "key",
               set.primary(), set.replica());
}

void print_row(std::string_view name, const std::vector<FailoverStats>& runs) {
  const auto total = [&](int FailoverStats::* count) {
    int sum = 0;
    for (const auto& run : runs) sum += run.*count;
    return sum;
  };
  const auto spread = [&](Duration FailoverStats::* time) {
    const auto to_milliseconds = [&](const auto& run) { return 1000 * to_seconds(run.*time); };
    const auto ms = runs | std::views::transform(to_milliseconds) | std::ranges::to<std::vector>();
    const auto [least, greatest] = std::ranges::minmax(ms);
    return std::format("{:.0f} ({:.0f} to {:.0f})", median(ms), least, greatest);
  };
  using F = FailoverStats;
  if (total(&F::wrong) > 0) throw std::runtime_error{"a read returned a wrong value"};
  std::println("|{}|{}|{}|{}|{}|{}|{}|{}|", name, spread(&F::promotion), spread(&F::writes_resumed),
               total(&F::reads), total(&F::timed_out), total(&F::refused), spread(&F::slowest_read),
               total(&F::unfit_verdicts));
  std::fflush(stdout);
}

}  // namespace
}  // namespace precog

int main(int argc, char** argv) try {
  using namespace precog;
  const std::vector<std::pair<std::string_view, std::function<FailoverStats()>>> cases{
      {"cluster", [] { return on_cluster(true, "yes"); }},
      {"cluster-down", [] { return on_cluster(true, "no"); }},
      {"cluster-alone", [] { return on_cluster(false, "yes"); }},
      {"sentinel", [] { return on_sentinel(true); }},
      {"sentinel-alone", [] { return on_sentinel(false); }}};
  const std::string_view only = argc > 1 ? argv[1] : "";
  const int repeats = argc > 2 ? precog::parse_number<int>(argv[2]).value_or(0) : 7;
  const auto chosen = [&](const auto& one) { return only.empty() || one.first == only; };
  if (repeats < 1 || std::ranges::none_of(cases, chosen)) {
    throw std::invalid_argument{
        "usage: failover_bench [cluster|cluster-down|cluster-alone|sentinel|sentinel-alone] "
        "[REPEATS]"};
  }
  std::print(
      "|Case|Freeze to promotion, ms|Promotion to first write, ms|Reads|Timed out|Refused|"
      "Slowest read, ms|Verdicts of unfit|\n|---|--:|--:|--:|--:|--:|--:|--:|\n");
  for (const auto& one : cases) {
    if (!chosen(one)) continue;
    std::vector<FailoverStats> runs(repeats);
    std::ranges::generate(runs, one.second);
    print_row(one.first, runs);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
