#include "agent/monitoring_sinks.h"

namespace precog::agent {

void MonitoringSinks::configure(const HttpOptions& http, const AlertOptions& alerts) {
  if (http != http_) restart_status_server(http);
  if (alerts != alerts_) replace(alerter_, start_alerter(loop_, alerts, deliveries_));
  alerts_ = alerts;
}

void MonitoringSinks::restart_status_server(const HttpOptions& http) {
  const auto port_of = [](const HttpOptions& of) {
    return of.address.substr(of.address.rfind(':') + 1);
  };
  if (port_of(http) == port_of(http_)) replace(status_server_, nullptr);
  try {
    replace(status_server_, start_status_server(loop_, http, deliveries_, extension_));
  } catch (const std::exception&) {
    if (!status_server_)
      replace(status_server_, start_status_server(loop_, http_, deliveries_, extension_));
    throw;
  }
  http_ = http;
}

void MonitoringSinks::replace(std::shared_ptr<VerdictSink>& sink,
                              std::shared_ptr<VerdictSink> successor) {
  if (sink) running_.remove(*sink);
  sink = std::move(successor);
  if (!sink) return;
  running_.add(*sink);
  for (const auto& [shard, verdict] : latest_) sink->publish(verdict);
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
