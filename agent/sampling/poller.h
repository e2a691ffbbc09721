#pragma once

#include "agent/sampling/persistent_connection.h"
#include "agent/sampling/sample_sink.h"
#include "common/periodic_trigger.h"
#include "host/local_process.h"
#include "models/sample.h"
#include "redis/samples/latency_reports.h"

namespace precog::agent {

// Asks the server about itself: INFO, the slow log, latency reports and a few settings. Each is
// optional; one that is refused, or that keeps costing the connection, is logged once and tried
// again rarely.
class Poller {
 public:
  Poller(LocalProcess& process, std::string shard, SampleSink sink);

  // `info_due` says that it is time for the next INFO.
  void tick(Instant now, PersistentConnection& connection, bool info_due);
  // Call after a stall, to learn its cause.
  void read_reports_soon();
  // Call when the key probe's result changes, so that no older INFO contradicts it.
  void read_info_soon();
  // Call when the connections are lost, because the next ones may lead to another server.
  void forget_info();

  // Unset until the server has answered. It has no fields if the server refuses INFO.
  const std::optional<models::Info>& info() const { return latest_info_; }
  Instant info_asked_at() const { return info_asked_at_; }
  const models::ServerConfig& settings() const { return settings_; }

 private:
  struct PolledCommand {
    const char* name;
    const char* loss;  // What is missed without it.
    PeriodicTrigger trigger;
    bool refused = false;
    int times_lost = 0;  // In a row.
  };

  void ask(PolledCommand& polled, std::initializer_list<std::string_view> command,
           PersistentConnection::ReplyHandler handler);
  void ask_info();
  void on_info(const Reply& reply);
  void ask_cluster_state();
  void ask_role();
  void ask_reports(Instant now);
  void ask_settings();
  bool answered(PolledCommand& polled, const Reply& reply);
  void on_lost(PolledCommand& polled);
  void refuse(PolledCommand& polled, Duration retry_after);
  void emit(const std::vector<models::LatencyReport>& reports) const;

  PersistentConnection* connection_ = nullptr;
  // Each reply handler holds a copy, so the use count shows whether any reply is pending.
  std::shared_ptr<void> pending_ = std::make_shared<char>();
  LocalProcess& process_;
  std::string shard_;
  SampleSink sink_;

  PolledCommand info_{"INFO", "nothing can be forecast", PeriodicTrigger{0s}};
  PolledCommand slow_log_{"SLOWLOG GET", "slow commands go unnamed", PeriodicTrigger{1s}};
  PolledCommand latency_{"LATENCY LATEST", "forks and other events go unnamed",
                         PeriodicTrigger{1s}};
  PolledCommand config_{"CONFIG GET", "forks and buffer limits cannot be forecast",
                        PeriodicTrigger{2s}};
  PolledCommand cluster_{"CLUSTER INFO", "only a key can show that the Cluster is down",
                         PeriodicTrigger{500ms}};
  bool info_wanted_ = true;
  Instant info_asked_at_{};
  std::optional<models::Info> latest_info_;
  std::optional<std::int64_t> cluster_down_;
  PeriodicTrigger role_trigger_{20ms};

  std::optional<std::int64_t> run_id_;
  LatencyReports::Seconds server_seconds_;
  LatencyReports reports_;
  models::ServerConfig settings_;
  models::ServerConfig gathered_;
};

}  // namespace precog::agent
