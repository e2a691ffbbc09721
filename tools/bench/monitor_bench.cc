// Times the metrics and the page's data for simulated fleets, and what they cost the event loop.

#include <asio/io_context.hpp>
#include <format>
#include <future>
#include <print>

#include "agent/monitoring_sinks.h"
#include "common/clock.h"
#include "common/numbers.h"
#include "models/assessment.h"
#include "tools/bench/http_get.h"
#include "tools/bench/process_usage.h"
#include "tools/lab/reserved_port.h"

namespace precog::bench {
namespace {

using namespace agent;

constexpr int shards_per_cluster = 124;

// One shard in a hundred is in trouble, and one in ten has been cut before.
void populate(VerdictSink& sink, int shards) {
  for (int i = 0; i < shards; ++i) {
    const auto publish = [&](Verdict verdict) {
      verdict.shard = std::format("10.0.{}.{}:{}", i / 12 / 250, i / 12 % 250, 7000 + i % 12);
      verdict.cluster = std::format("cluster-{:02}", i / shards_per_cluster);
      verdict.role = i % 2 == 0 ? Role::primary : Role::replica;
      verdict.deadline = 250ms;
      sink.publish(verdict);
    };
    const auto stall = models::cut(models::all_calls, "stall", "no answer for 14 ms");
    if (i % 10 == 3) publish(stall);
    switch (i % 400) {
      case 0: publish(stall); break;
      case 100: publish(models::blind("agent_lost", "the agent's stream fell silent")); break;
      case 200:
      case 300:
        publish(models::as_forecast(models::warning("memory", "memory: 3.10 GB of 4.00 GB"),
                                    10min + i * 1s, 20s));
        break;
      default: publish({.state = State::ok});
    }
  }
}

// The median time of a request. It pauses between them, so that cached metrics expire.
std::string time_of(std::uint16_t port, const std::string& path) {
  std::vector<Duration> times(7);
  std::size_t size = 0;
  for (Duration& time : times) {
    const Instant start = clock_now();
    size = http_get(port, path);
    time = clock_now() - start;
    std::this_thread::sleep_for(5 * time + 10ms);
  }
  return std::format("{:.1f} ms, {} kB", 1000 * to_seconds(quantile(times, 0.5)), size / 1000);
}

// The 99th percentile of how late this thread wakes from a 1 ms wait on the loop.
double lateness_ms(asio::io_context& loop) {
  std::vector<Duration> delays(3000);
  for (Duration& delay : delays) {
    const Instant due = clock_now() + 1ms;
    loop.run_until(due);
    delay = clock_now() - due;
  }
  return 1000 * to_seconds(quantile(delays, 0.99));
}

void measure(int shards, bool keep_serving) {
  const lab::ReservedPort port;
  const double before = resident_megabytes(getpid());
  asio::io_context loop{1};
  MonitoringSinks monitoring{loop, nullptr};
  monitoring.configure({port.address()}, {});
  populate(monitoring, shards);
  loop.run_for(1s);
  if (keep_serving) loop.run();

  auto timing = std::async(std::launch::async, [&] {
    return time_of(port.number(), "/metrics") + "|" + time_of(port.number(), "/data/fleet");
  });
  const double grown = resident_megabytes(getpid()) - before;
  while (timing.wait_for(0s) != std::future_status::ready) loop.run_for(100ms);

  const double undisturbed = lateness_ms(loop);
  std::atomic<bool> done = false;
  auto scraper = std::async(std::launch::async, [&] {
    while (!done) {
      for (const char* path : {"/metrics", "/data/fleet"}) http_get(port.number(), path);
    }
  });
  const double scraped = lateness_ms(loop);
  done = true;
  scraper.get();
  std::println("|{}|{}|{:.0f}|{:.2f}|{:.2f}|", shards, timing.get(), grown, undisturbed, scraped);
}

}  // namespace
}  // namespace precog::bench

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: monitor_bench SHARDS [serve]\n", stderr);
    return 2;
  }
  try {
    precog::bench::measure(std::stoi(argv[1]), argc > 2);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "monitor_bench: %s\n", error.what());
    return 1;
  }
}
