#include <algorithm>
#include <array>
#include <format>
#include <print>
#include <ranges>

#include "common/text.h"
#include "tools/bench/proxy_bench.h"

namespace precog::bench {
namespace {

constexpr int rounds = 3;

struct Load {
  int clients = 50;
  int value_bytes = 100;
  int protocol = 2;
  int pipeline = 1;

  std::string name() const {
    return std::format("{} clients, {} B, RESP{}{}", clients, value_bytes, protocol,
                       pipeline > 1 ? std::format(", pipelines of {}", pipeline) : "");
  }
};

struct Figures {
  double per_second = 0;
  double p99_ms = 0;
  double cpu_us = 0;  // Of the proxy, for one request.
};

// Runs `requests` SETs and then as many GETs. `proxy` is null for a direct connection.
Figures run_load(const Load& load, int requests, std::uint16_t port, const lab::Process* proxy) {
  std::vector<std::string> command{"redis-benchmark", "--csv", "-t", "set,get"};
  for (const auto& [flag, value] :
       std::initializer_list<std::pair<const char*, int>>{{"-p", port},
                                                          {"-n", requests},
                                                          {"-c", load.clients},
                                                          {"-d", load.value_bytes},
                                                          {"-P", load.pipeline}}) {
    command.append_range(std::array<std::string, 2>{flag, std::to_string(value)});
  }
  if (load.protocol == 3) command.emplace_back("-3");

  const lab::ScratchDirectory directory;
  const auto cpu_time = [&] { return proxy != nullptr ? proxy->cpu_time() : 0ns; };
  const auto before = cpu_time();
  lab::Process benchmark{command, {.output = directory.path() / "csv", .errors = "/dev/null"}};
  if (benchmark.wait(10min) != 0)
    throw std::runtime_error{"redis-benchmark failed: " + load.name()};
  Figures figures{.cpu_us = std::chrono::duration<double, std::micro>{cpu_time() - before}.count() /
                            (2 * requests)};

  // The columns are the test, its rate, and the latencies: mean, least, p50, p95, p99 and most.
  std::string csv = directory.read("csv");
  std::erase(csv, '"');
  double seconds = 0;
  for (const auto line : split(csv, '\n')) {
    const auto columns = split(line, ',');
    if (columns.at(0) != "SET" && columns.at(0) != "GET") continue;
    seconds += requests / parse_number<double>(columns.at(1)).value();
    figures.p99_ms = std::max(figures.p99_ms, parse_number<double>(columns.at(6)).value());
  }
  figures.per_second = 2 * requests / seconds;
  return figures;
}

std::string median_cell(std::vector<Figures> runs, bool with_cpu) {
  if (runs.empty()) return "cannot";
  const auto median = [&](double Figures::* figure) {
    std::ranges::sort(runs, {}, figure);
    return runs[runs.size() / 2].*figure;
  };
  const std::string cell =
      std::format("{:.4g} / {:.3g}", median(&Figures::per_second) / 1000, median(&Figures::p99_ms));
  return with_cpu ? std::format("{} / {:.3g}", cell, median(&Figures::cpu_us)) : cell;
}

std::vector<Load> all_loads() {
  std::vector<Load> loads{{}, {.pipeline = 16}, {.protocol = 3}, {.protocol = 3, .pipeline = 16}};
  for (const auto [protocol, clients, bytes] : std::views::cartesian_product(
           std::array{2, 3}, std::array{1, 50, 1000}, std::array{10, 10'000, 1'000'000})) {
    loads.push_back({clients, bytes, protocol});
  }
  return loads;
}

}  // namespace

void compare_proxies(const std::string& filter) {
  using enum ProxyProcess::Program;
  const lab::RedisServer redis{{"--tcp-backlog", "4096"}};
  std::println(
      "Each cell: thousand requests a second / p99 in ms / the proxy's µs of CPU a request\n");
  std::println("|Load|Direct|precog|HAProxy|twemproxy|\n|---|--:|--:|--:|--:|");
  for (const Load& load : all_loads()) {
    if (!load.name().contains(filter)) continue;
    // Enough for half a second of each command, and for each client to send twice.
    const int least = 2 * load.clients * load.pipeline;
    const auto trial = run_load(load, std::max(least, 200), redis.port(), nullptr);
    const int requests = std::max(least, static_cast<int>(trial.per_second / 2));

    std::vector<Figures> direct;
    std::array<std::vector<Figures>, 3> proxied;
    for (int round = 0; round < rounds; ++round) {
      direct.push_back(run_load(load, requests, redis.port(), nullptr));
      for (const auto program : {precog, haproxy, twemproxy}) {
        if (program == twemproxy && load.protocol == 3) continue;
        // One at a time, since precog's agent probes the server even while its proxy is idle.
        ProxyProcess proxy{program, redis};
        proxied.at(std::to_underlying(program))
            .push_back(run_load(load, requests, proxy.port(), &proxy.process()));
      }
    }
    std::println("|{}|{}|{}|{}|{}|", load.name(), median_cell(direct, false),
                 median_cell(proxied[0], true), median_cell(proxied[1], true),
                 median_cell(proxied[2], true));
    std::fflush(stdout);
  }
}

}  // namespace precog::bench
