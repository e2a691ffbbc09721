#include "agent/sampling/poller.h"

#include <format>
#include <utility>

#include "agent/log.h"
#include "common/clock.h"
#include "redis/samples/info_parser.h"

namespace precog::agent {
namespace {

using models::InfoField;

// Limits INFO to 1 MB a second: the pause is 5 ms after an ordinary one, and 1 s after the largest.
constexpr Duration pause_per_byte = 1us;

}  // namespace

Poller::Poller(LocalProcess& process, std::string shard, SampleSink sink)
    : process_{process}, shard_{std::move(shard)}, sink_{std::move(sink)} {}

void Poller::tick(Instant now, PersistentConnection& connection, bool info_due) {
  info_wanted_ |= info_due;
  if (!connection.ready() || pending_.use_count() > 1) return;
  connection_ = &connection;
  if (info_wanted_ && info_.trigger.due(now)) {
    info_wanted_ = false;
    ask_info();
  } else if (is_replica_ && role_trigger_.due(now)) {
    ask_role();
  }
  // Wait for the first INFO, whose server time is needed to date the reports that were already
  // there.
  if (connection.has_replied()) {
    ask_reports(now);
    if (config_.trigger.due(now)) ask_settings();
  }
  if (pending_.use_count() > 1) connection.flush();
}

void Poller::ask(std::initializer_list<std::string_view> command,
                 PersistentConnection::ReplyHandler handler) {
  connection_->queue(command, [pending = pending_, take = std::move(handler)](const Reply& reply) {
    take(reply);
  });
}

void Poller::read_reports_soon() {
  for (PolledCommand* polled : {&slow_log_, &latency_}) {
    if (!polled->refused) polled->trigger.make_due();
  }
}

void Poller::ask_info() {
  process_.before_info();
  ask({"INFO"}, [this](const Reply& reply) {
    is_replica_ = false;
    if (!answered(info_, reply)) return;
    info_.trigger.postpone(clock_now() + pause_per_byte * std::ssize(reply.text));
    const auto [info, pid, cpu_time] = parse_info(reply.text);
    if (std::exchange(run_id_, info[InfoField::run_id]) != info[InfoField::run_id]) {
      reports_ = {};
      process_.forget();
    }
    process_.after_info(pid, cpu_time);
    if (info[InfoField::server_time_ms]) server_seconds_ = *info[InfoField::server_time_ms] / 1000;
    is_replica_ = info[InfoField::is_replica] == 1;
    sink_(info);
  });
}

// Asks a replica for its role more often than for the whole of INFO, because writers are waiting to
// learn of a promotion.
void Poller::ask_role() {
  ask({"INFO", "replication"}, [this](const Reply& reply) {
    info_wanted_ |= parse_info(reply.text).info[InfoField::is_replica] == 0;
  });
}

void Poller::ask_reports(Instant now) {
  if (slow_log_.trigger.due(now)) {
    // Entries carry their arguments, so only the first reading takes many.
    ask({"SLOWLOG", "GET", reports_.has_read_slow_log() ? "4" : "64"}, [this](const Reply& reply) {
      if (answered(slow_log_, reply)) emit(reports_.from_slow_log(reply, server_seconds_));
    });
  }
  if (latency_.trigger.due(now)) {
    ask({"LATENCY", "LATEST"}, [this](const Reply& reply) {
      if (answered(latency_, reply)) emit(reports_.from_latency(reply, server_seconds_));
    });
  }
}

// By name, one at a time: a pattern would also return passwords, and Redis 6 takes only one.
void Poller::ask_settings() {
  gathered_ = settings_;
  for (const auto& name : config_names) {
    ask({"CONFIG", "GET", name}, [this, &name](const Reply& reply) {
      if (answered(config_, reply)) apply_config(reply, gathered_);
      if (&name != &config_names.back() || gathered_ == settings_) return;
      settings_ = gathered_;
      sink_(settings_);
    });
  }
}

bool Poller::answered(PolledCommand& polled, const Reply& reply) {
  const auto code = reply.error_code();
  if (code == "LOADING" || code == "BUSY" || code == "MASTERDOWN") return false;
  if (reply.is_error()) {
    polled.trigger.postpone(clock_now() + retry_refused_command_after);
    if (!polled.refused) {
      log::info(std::format("{} refuses {}, so {}", shard_, polled.name, polled.loss));
    }
  }
  polled.refused = reply.is_error();
  return !polled.refused;
}

void Poller::emit(const std::vector<models::LatencyReport>& reports) const {
  for (const auto& report : reports) sink_(report);
}

}  // namespace precog::agent
