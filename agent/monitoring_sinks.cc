#include "agent/monitoring_sinks.h"

namespace precog::agent {

void MonitoringSinks::configure(const HttpOptions& http, const AlertOptions& alerts) {
  if (http != http_) move_monitor(http);
  if (alerts != alerts_) replace(alerter_, start_alerter(loop_, alerts, deliveries_));
  alerts_ = alerts;
}

void MonitoringSinks::move_monitor(const HttpOptions& http) {
  const auto port_of = [](const HttpOptions& of) {
    return of.address.substr(of.address.rfind(':') + 1);
  };
  if (port_of(http) == port_of(http_)) replace(monitor_, nullptr);
  try {
    replace(monitor_, start_monitor(loop_, http, deliveries_));
  } catch (const std::exception&) {
    if (!monitor_) replace(monitor_, start_monitor(loop_, http_, deliveries_));
    throw;
  }
  http_ = http;
}

void MonitoringSinks::replace(std::shared_ptr<VerdictSink>& part,
                              std::shared_ptr<VerdictSink> successor) {
  if (part) running_.remove(*part);
  part = std::move(successor);
  if (!part) return;
  running_.add(*part);
  for (const auto& [shard, verdict] : latest_) part->publish(verdict);
}

void MonitoringSinks::publish(const Verdict& verdict) {
  latest_[verdict.shard] = verdict;
  running_.publish(verdict);
}

void MonitoringSinks::withdraw(const std::string& shard) {
  running_.withdraw(shard);
  latest_.erase(shard);
}

void MonitoringSinks::observe(const std::string& shard, Instant now, const models::Sample& sample) {
  running_.observe(shard, now, sample);
}

}  // namespace precog::agent
