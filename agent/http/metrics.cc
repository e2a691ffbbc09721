#include "agent/http/metrics.h"

#include <prometheus/text_serializer.h>

#include <cmath>
#include <functional>
#include <sstream>

namespace precog::agent {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;
using Series = ShardTimeSeries::Series;
using enum prometheus::MetricType;

// Long enough that no stall falls between two scrapes.
constexpr int peak_seconds = 60;

// Writes metric families one at a time, so that a large fleet's are never all in memory.
class Writer {
 public:
  explicit Writer(const ShardStats& stats) : stats_{stats} {}

  void begin(const char* name, MetricType type, const char* help) {
    flush();
    family_ = {{.name = std::string{"precog_"} + name, .help = help, .type = type}};
  }

  // A family that `describe` adds to for each shard. The shard's own labels are put in.
  void for_shards(const char* name, MetricType type, const char* help,
                  const std::function<void(const ShardRecord&)>& describe) {
    begin(name, type, help);
    for (const auto& [shard, record] : stats_.shards()) {
      shard_ = &record.verdict;
      describe(record);
    }
    shard_ = nullptr;
  }

  prometheus::ClientMetric& add(double value, const Labels& labels = {}) {
    auto& metric = family_.front().metric.emplace_back();
    metric.counter.value = metric.gauge.value = value;
    if (shard_ != nullptr) {
      metric.label.reserve(labels.size() + 2);
      metric.label.push_back({"shard", shard_->shard});
      if (!shard_->cluster.empty()) metric.label.push_back({"redis_cluster", shard_->cluster});
    }
    metric.label.append_range(labels);
    return metric;
  }

  std::string finish() {
    flush();
    return std::move(text_).str();
  }

 private:
  void flush() { prometheus::TextSerializer{}.Serialize(text_, family_); }

  const ShardStats& stats_;
  const Verdict* shard_ = nullptr;
  std::vector<prometheus::MetricFamily> family_;
  std::ostringstream text_;
};

void write_agent(Writer& out, const ShardStats& stats, const AgentStatus& agent) {
  out.begin("build_info", Gauge, "Always 1; the label gives the version.");
  out.add(1, {{"version", agent.version}});
  out.begin("loop_silence_seconds", Gauge, "Since the event loop last reported; 0.1 is normal.");
  out.add(to_seconds(agent.loop_silence));
  out.begin("skipped_updates_total", Counter, "Samples and verdicts that these metrics missed.");
  out.add(static_cast<double>(stats.skipped()));

  std::array<double, display_state_count> counts{};
  for (const auto& [shard, record] : stats.shards()) ++counts[index_of(record.state)];
  out.begin("shards", Gauge, "Shards in each state.");
  for (std::size_t i = 0; i < display_state_count; ++i)
    out.add(counts[i], {{"state", display_state_names[i]}});
}

void write_deliveries(Writer& out, const DeliveryStats& deliveries) {
  const auto family = [&](const char* name, MetricType type, const char* help, auto member) {
    out.begin(name, type, help);
    for (const DeliveryCounters* delivery : {&deliveries.alertmanager, &deliveries.webhook}) {
      out.add(static_cast<double>(delivery->*member), {{"destination", delivery->name}});
    }
  };
  family("alert_messages_total", Counter, "Messages that were accepted.", &DeliveryCounters::sent);
  family("alert_failures_total", Counter, "Attempts that failed.", &DeliveryCounters::failures);
  family("alerts_dropped_total", Counter, "Alerts given up for want of room.",
         &DeliveryCounters::dropped);
  family("alert_destinations_failing", Gauge, "Destinations whose last attempt failed.",
         &DeliveryCounters::failing);
}

void write_verdicts(Writer& out, Instant now) {
  out.for_shards("shard_state", Gauge, "Always 1; the labels give the shard's present state.",
                 [&](const ShardRecord& shard) {
                   const auto cause = shard.state == DisplayState::ok ? "" : shard.verdict.cause;
                   out.add(1, {{"state", name(shard.state)}, {"cause", cause}});
                 });
  out.for_shards("cut_ratio", Gauge, "The share of calls that an enforced cut turns away.",
                 [&](const ShardRecord& shard) {
                   for (const Scope scope : all_scopes) {
                     if (!shard.verdict.cuts(scope)) continue;
                     out.add(shard.verdict.fraction, {{"scope", std::string{name(scope)}}});
                   }
                 });
  out.for_shards("risk_ratio", Gauge, "The chance that a call fails or misses the deadline.",
                 [&](const ShardRecord& shard) {
                   if (shard.state != DisplayState::blind) out.add(shard.verdict.risk);
                 });
  out.for_shards("fault_in_seconds", Gauge, "Time until a forecast fault.",
                 [&](const ShardRecord& shard) {
                   const auto left = shard.seconds_to_fault(now);
                   if (left) out.add(*left, {{"cause", shard.verdict.cause}});
                 });
  out.for_shards("replica_fit", Gauge, "Whether a replica is fit to be read.",
                 [&](const ShardRecord& shard) {
                   if (shard.verdict.replica) out.add(shard.verdict.replica->fit ? 1 : 0);
                 });
}

void write_cuts(Writer& out) {
  using Totals = CutLog::Totals;
  const auto family = [&](const char* name, const char* help, double Totals::* member) {
    const bool needs_samples = member == &Totals::right || member == &Totals::needless;
    out.for_shards(name, Counter, help, [&](const ShardRecord& shard) {
      if (needs_samples && !shard.time_series) return;
      for (const auto& [kind, totals] : shard.log.totals()) {
        out.add(totals.*member,
                {{"cause", kind.cause}, {"enforced", kind.shadow ? "false" : "true"}});
      }
    });
  };
  family("cuts_total", "Cuts, by the cause with which they began.", &Totals::cuts);
  family("cut_seconds_total", "Time spent cut, wholly or in part.", &Totals::seconds);
  family("right_cuts_total", "Cuts during which a fault that they cover came.", &Totals::right);
  family("needless_cuts_total", "Cuts that met no fault and cannot have prevented one.",
         &Totals::needless);
}

void fill(prometheus::ClientMetric::Histogram& histogram,
          const ShardTimeSeries::Histogram& probes) {
  histogram.sample_sum = probes.sum;
  for (std::size_t i = 0; i < ShardTimeSeries::bucket_bounds.size(); ++i) {
    histogram.bucket.push_back(
        {histogram.sample_count += probes.counts[i], ShardTimeSeries::bucket_bounds[i]});
  }
  histogram.sample_count += probes.counts.back();
}

void write_latency(Writer& out, Instant now) {
  out.for_shards("probe_duration_seconds", Histogram, "How long answered probes took.",
                 [&](const ShardRecord& shard) {
                   if (shard.time_series) fill(out.add(0).histogram, shard.time_series->probes());
                 });
  out.for_shards("longest_wait_seconds", Gauge, "The last minute's slowest probe, answered or not.",
                 [&](const ShardRecord& shard) {
                   double longest = std::nan("");
                   for (int ago = 0; shard.time_series && ago <= peak_seconds; ++ago) {
                     longest =
                         std::fmax(longest, shard.time_series->at(Series::longest_wait, now, ago));
                   }
                   if (!std::isnan(longest)) out.add(longest);
                 });
  out.for_shards("deadline_seconds", Gauge, "How long callers wait for the shard.",
                 [&](const ShardRecord& shard) {
                   if (shard.time_series) out.add(to_seconds(shard.verdict.deadline));
                 });
}

void write_usage(Writer& out, Instant now) {
  using models::ResourceUsage;
  const auto family = [&](const char* name, const char* help, Series series,
                          double ResourceUsage::* part) {
    out.for_shards(name, Gauge, help, [&](const ShardRecord& shard) {
      const auto usage = shard.time_series ? shard.time_series->usage(series, now) : std::nullopt;
      if (usage && (part == &ResourceUsage::level || usage->limit > 0)) out.add((*usage).*part);
    });
  };
  family("connections", "Those that count against maxclients.", Series::connections,
         &ResourceUsage::level);
  family("connections_limit", "maxclients.", Series::connections, &ResourceUsage::limit);
  family("memory_bytes", "Memory that counts against maxmemory.", Series::memory,
         &ResourceUsage::level);
  family("memory_limit_bytes", "maxmemory, if it is set.", Series::memory, &ResourceUsage::limit);
}

}  // namespace

std::string metrics_text(const ShardStats& stats, const AgentStatus& agent) {
  Writer out{stats};
  write_agent(out, stats, agent);
  write_deliveries(out, agent.deliveries);
  write_verdicts(out, agent.now);
  write_cuts(out);
  write_latency(out, agent.now);
  write_usage(out, agent.now);
  return out.finish();
}

}  // namespace precog::agent
