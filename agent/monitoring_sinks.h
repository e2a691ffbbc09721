#pragma once

#include <unordered_map>

#include "agent/alerts/alerter.h"
#include "agent/http/status_server.h"
#include "models/sample.h"

namespace precog::agent {

// The sinks that are meant for people: the status server (the page and the metrics) and the
// alerter. Each runs only while its options ask for it.
class MonitoringSinks final : public VerdictSink {
 public:
  MonitoringSinks(asio::io_context& loop, const Extension* extension)
      : loop_{loop}, extension_{extension} {}

  // Restarts those whose options have changed. If it throws, all stays as it was.
  void configure(const HttpOptions& http, const AlertOptions& alerts);

  void publish(const Verdict& verdict) override;
  void withdraw(const std::string& shard) override;
  void observe(const std::string& shard, Instant now, const models::Sample& sample) override;

 private:
  void restart_status_server(const HttpOptions& http);
  void replace(std::shared_ptr<VerdictSink>& sink, std::shared_ptr<VerdictSink> successor);

  asio::io_context& loop_;
  const Extension* extension_;
  HttpOptions http_;
  AlertOptions alerts_;
  DeliveryStats deliveries_;
  std::shared_ptr<VerdictSink> status_server_;
  std::shared_ptr<VerdictSink> alerter_;
  SinkGroup running_;
  // Replayed to a sink that starts late, because an unchanged verdict is not published again.
  std::unordered_map<std::string, Verdict> latest_;
};

}  // namespace precog::agent
