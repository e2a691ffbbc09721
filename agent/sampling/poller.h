#pragma once

#include "agent/sampling/link.h"
#include "agent/sampling/local_process.h"
#include "agent/sampling/reports.h"

namespace precog::agent {

// Asks the server about itself: INFO, the slow log, latency reports and a few settings. Each is
// optional; one that is refused is logged once and tried again rarely.
class Poller {
 public:
  Poller(LocalProcess& process, std::string shard, SampleSink sink);

  // `info_due` says that it is time for the next INFO.
  void tick(Instant now, Link& link, bool info_due);
  // After a stall, to learn its cause.
  void read_reports_soon();
  // After a change in how writes fare, so that no older INFO contradicts it.
  void read_info_soon() { info_wanted_ = true; }

 private:
  struct Question {
    const char* name;
    const char* loss;  // What is missed without it.
    Every pace;
    bool refused = false;
  };

  void ask(std::initializer_list<std::string_view> command, Link::ReplyHandler handler);
  void ask_info();
  void ask_role();
  void ask_reports(Instant now);
  void ask_settings();
  bool answered(Question& question, const Reply& reply);
  void emit(const std::vector<models::Report>& reports) const;

  Link* link_ = nullptr;
  // Each handler holds a copy until it is answered or dropped.
  std::shared_ptr<void> pending_ = std::make_shared<char>();
  LocalProcess& process_;
  std::string shard_;
  SampleSink sink_;

  Question info_{"INFO", "nothing can be forecast", Every{0s}};
  Question slow_log_{"SLOWLOG GET", "slow commands go unnamed", Every{1s}};
  Question latency_{"LATENCY LATEST", "forks and other events go unnamed", Every{1s}};
  Question config_{"CONFIG GET", "forks and buffer limits cannot be forecast", Every{2s}};
  bool info_wanted_ = true;
  bool is_replica_ = false;
  Every role_pace_{20ms};

  std::optional<std::int64_t> run_id_;
  Reports::Seconds server_seconds_;
  Reports reports_;
  models::Settings settings_;
  models::Settings gathered_;
};

}  // namespace precog::agent
