#pragma once

#include "agent/sampling/persistent_connection.h"
#include "agent/sampling/sample_sink.h"
#include "common/periodic_trigger.h"
#include "host/local_process.h"
#include "models/sample.h"
#include "redis/samples/latency_reports.h"

namespace precog::agent {

// Asks the server about itself: INFO, the slow log, latency reports and a few settings. Each is
// optional; one that is refused is logged once and tried again rarely.
class Poller {
 public:
  Poller(LocalProcess& process, std::string shard, SampleSink sink);

  // `info_due` says that it is time for the next INFO.
  void tick(Instant now, PersistentConnection& link, bool info_due);
  // After a stall, to learn its cause.
  void read_reports_soon();
  // After a change in how writes fare, so that no older INFO contradicts it.
  void read_info_soon() { info_wanted_ = true; }

 private:
  struct Question {
    const char* name;
    const char* loss;  // What is missed without it.
    PeriodicTrigger pace;
    bool refused = false;
  };

  void ask(std::initializer_list<std::string_view> command,
           PersistentConnection::ReplyHandler handler);
  void ask_info();
  void ask_role();
  void ask_reports(Instant now);
  void ask_settings();
  bool answered(Question& question, const Reply& reply);
  void emit(const std::vector<models::Report>& reports) const;

  PersistentConnection* link_ = nullptr;
  // Each handler holds a copy until it is answered or dropped.
  std::shared_ptr<void> pending_ = std::make_shared<char>();
  LocalProcess& process_;
  std::string shard_;
  SampleSink sink_;

  Question info_{"INFO", "nothing can be forecast", PeriodicTrigger{0s}};
  Question slow_log_{"SLOWLOG GET", "slow commands go unnamed", PeriodicTrigger{1s}};
  Question latency_{"LATENCY LATEST", "forks and other events go unnamed", PeriodicTrigger{1s}};
  Question config_{"CONFIG GET", "forks and buffer limits cannot be forecast", PeriodicTrigger{2s}};
  bool info_wanted_ = true;
  bool is_replica_ = false;
  PeriodicTrigger role_pace_{20ms};

  std::optional<std::int64_t> run_id_;
  LatencyReports::Seconds server_seconds_;
  LatencyReports reports_;
  models::Settings settings_;
  models::Settings gathered_;
};

}  // namespace precog::agent
