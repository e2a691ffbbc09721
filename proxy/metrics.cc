#include "proxy/metrics.h"

#include <prometheus/text_serializer.h>

#include <array>
#include <limits>

namespace precog::proxy {
namespace {

using prometheus::MetricType;

struct Figure {
  const char* name;
  MetricType type;
  Counter Stats::* counter;
  const char* help;
};

constexpr std::array figures{
    Figure{"clients", MetricType::Gauge, &Stats::clients, "Clients that are connected."},
    Figure{"accepted_clients_total", MetricType::Counter, &Stats::accepted_clients,
           "Clients that have connected."},
    Figure{"dropped_clients_total", MetricType::Counter, &Stats::dropped_clients,
           "Clients closed for passing a limit on buffers or on unread replies."},
    Figure{"server_connections", MetricType::Gauge, &Stats::connections,
           "Connections to the server."},
    Figure{"opened_server_connections_total", MetricType::Counter, &Stats::opened_connections,
           "Attempts to connect to the server."},
    Figure{"calls_total", MetricType::Counter, &Stats::calls,
           "Commands sent, answered or refused."},
    Figure{"held_clients", MetricType::Gauge, &Stats::held_clients,
           "Clients whose next call is being held."},
    Figure{"held_calls_total", MetricType::Counter, &Stats::held_calls,
           "Calls that were held for a cut or an outage."},
    Figure{"refused_calls_total", MetricType::Counter, &Stats::refused_calls,
           "Calls that were refused as not sent."},
    Figure{"unknown_calls_total", MetricType::Counter, &Stats::unknown_calls,
           "Calls that were answered with UNKNOWN."},
};

double sum(const ListenerStats& workers, const auto& counter_of) {
  std::int64_t total = 0;
  for (const auto& stats : workers) total += std::invoke(counter_of, *stats).get();
  return static_cast<double>(total);
}

prometheus::ClientMetric::Histogram latency_histogram(const ListenerStats& workers) {
  prometheus::ClientMetric::Histogram histogram{.sample_sum =
                                                    sum(workers, &Stats::latency_sum_us) / 1e6};
  for (std::size_t i = 0; i < Stats::latency_buckets; ++i) {
    histogram.sample_count += static_cast<std::uint64_t>(
        sum(workers, [i](const Stats& stats) -> const Counter& { return stats.latencies[i]; }));
    histogram.bucket.push_back(
        {histogram.sample_count, to_seconds(Stats::shortest_latency * (std::int64_t{1} << i))});
  }
  histogram.bucket.back().upper_bound = std::numeric_limits<double>::infinity();
  return histogram;
}

}  // namespace

std::string metrics_text(const Listeners& listeners) {
  std::vector<prometheus::MetricFamily> families;
  const auto add_family = [&](const char* name, MetricType type, const char* help) -> auto& {
    return families.emplace_back(std::string{"precog_proxy_"} + name, help, type).metric;
  };
  const auto all_stats = listeners.stats();
  for (const Figure& figure : figures) {
    auto& metrics = add_family(figure.name, figure.type, figure.help);
    for (const auto& [listener, workers] : all_stats) {
      const double value = sum(workers, figure.counter);
      metrics.push_back({.label = {{"listener", listener}}, .counter = {value}, .gauge = {value}});
    }
  }
  auto& latencies =
      add_family("call_seconds", MetricType::Histogram,
                 "From a request to its reply, with any hold. Blocking calls are left out.");
  for (const auto& [listener, workers] : all_stats) {
    latencies.push_back(
        {.label = {{"listener", listener}}, .histogram = latency_histogram(workers)});
  }
  add_family("buffered_bytes", MetricType::Gauge, "What counts against --buffer-limit.")
      .push_back({.gauge = {static_cast<double>(listeners.buffered_bytes())}});
  return prometheus::TextSerializer{}.Serialize(families);
}

}  // namespace precog::proxy
