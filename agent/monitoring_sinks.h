#pragma once

#include <unordered_map>

#include "agent/alerts/alerter.h"
#include "agent/http/monitor.h"
#include "models/sample.h"

namespace precog::agent {

// The outlets that are for people: the page with its metrics, and the alerts. Each runs only while
// its options ask for it.
class MonitoringSinks final : public VerdictSink {
 public:
  explicit MonitoringSinks(asio::io_context& loop) : loop_{loop} {}

  // Restarts those whose options have changed. If it throws, all stays as it was.
  void configure(const HttpOptions& http, const AlertOptions& alerts);

  void publish(const Verdict& verdict) override;
  void withdraw(const std::string& shard) override;
  void observe(const std::string& shard, Instant now, const models::Sample& sample) override;

 private:
  void move_monitor(const HttpOptions& http);
  void replace(std::shared_ptr<VerdictSink>& part, std::shared_ptr<VerdictSink> successor);

  asio::io_context& loop_;
  HttpOptions http_;
  AlertOptions alerts_;
  Deliveries deliveries_;
  std::shared_ptr<VerdictSink> monitor_;
  std::shared_ptr<VerdictSink> alerter_;
  SinkGroup running_;
  // For a part that starts late: a verdict that stands is not published again.
  std::unordered_map<std::string, Verdict> latest_;
};

}  // namespace precog::agent
