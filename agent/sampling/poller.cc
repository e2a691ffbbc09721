#include "agent/sampling/poller.h"

#include <format>
#include <utility>

#include "agent/log.h"
#include "common/clock.h"
#include "redis/info.h"
#include "redis/samples/info_parser.h"

namespace precog::agent {
namespace {

using models::InfoField;

// Limits INFO to 1 MB a second: the pause is 5 ms after an ordinary one, and 1 s after the largest.
constexpr Duration pause_per_byte = 1us;
// Some proxies hang up on a command that they do not know, or never answer it. A real server does
// so only by chance, so the wait before asking again starts short.
constexpr int losses_to_count_as_refusal = 2;
constexpr Duration first_wait_after_losses = 1s;

}  // namespace

Poller::Poller(LocalProcess& process, std::string shard, SampleSink sink)
    : process_{process}, shard_{std::move(shard)}, sink_{std::move(sink)} {}

void Poller::tick(Instant now, PersistentConnection& connection, bool info_due) {
  info_wanted_ |= info_due;
  if (!connection.has_replied() || pending_.use_count() > 1) return;
  connection_ = &connection;
  if (info_wanted_ && info_.trigger.due(now)) {
    info_wanted_ = false;
    ask_info();
  } else if (latest_info_ && latest_info_->is(InfoField::is_replica) && role_trigger_.due(now)) {
    ask_role();
  }
  // Wait for the first INFO, whose server time is needed to date the reports that were already
  // there. A proxy that hangs up on INFO would hang up on these too.
  if (latest_info_ && info_.times_lost == 0) {
    ask_reports(now);
    if (config_.trigger.due(now)) ask_settings();
  }
  if (pending_.use_count() > 1) connection.flush();
}

void Poller::ask(PolledCommand& polled, std::initializer_list<std::string_view> command,
                 PersistentConnection::ReplyHandler handler) {
  connection_->queue(
      command, [pending = pending_, take = std::move(handler)](const Reply& reply) { take(reply); },
      [this, &polled] { on_lost(polled); });
}

void Poller::forget_info() {
  if (!info_.refused) latest_info_.reset();
  cluster_down_.reset();
  info_wanted_ = true;
}

void Poller::read_info_soon() {
  info_wanted_ = true;
  if (!cluster_.refused) cluster_.trigger.make_due();
}

void Poller::read_reports_soon() {
  for (PolledCommand* polled : {&slow_log_, &latency_}) {
    if (!polled->refused) polled->trigger.make_due();
  }
}

void Poller::ask_info() {
  process_.before_info();
  info_asked_at_ = clock_now();
  ask(info_, {"INFO"}, [this](const Reply& reply) { on_info(reply); });
}

void Poller::on_info(const Reply& reply) {
  if (!answered(info_, reply)) return;
  const Instant now = clock_now();
  info_.trigger.postpone(now + pause_per_byte * std::ssize(reply.text));
  auto [info, pid, cpu_time] = parse_info(reply.text);
  if (std::exchange(run_id_, info[InfoField::run_id]) != info[InfoField::run_id]) {
    reports_ = {};
    process_.forget();
  }
  process_.after_info(pid, cpu_time);
  if (info[InfoField::server_time_ms]) server_seconds_ = *info[InfoField::server_time_ms] / 1000;
  if (info.is(InfoField::cluster_enabled)) {
    info[InfoField::cluster_down] = cluster_down_;
    if (cluster_.trigger.due(now)) ask_cluster_state();
  }
  latest_info_ = info;
  sink_(info);
}

void Poller::ask_cluster_state() {
  ask(cluster_, {"CLUSTER", "INFO"}, [this](const Reply& reply) {
    const auto state = answered(cluster_, reply) ? info_field(reply.text, "cluster_state") : "";
    const auto down = state.empty() ? std::nullopt : std::optional<std::int64_t>{state != "ok"};
    info_wanted_ |= std::exchange(cluster_down_, down) != down;
    if (latest_info_) (*latest_info_)[InfoField::cluster_down] = down;
  });
  connection_->flush();
}

// Asks a replica for its role more often than for the whole of INFO, because writers are waiting to
// learn of a promotion.
void Poller::ask_role() {
  ask(info_, {"INFO", "replication"}, [this](const Reply& reply) {
    info_wanted_ |= parse_info(reply.text).info[InfoField::is_replica] == 0;
  });
}

void Poller::ask_reports(Instant now) {
  if (slow_log_.trigger.due(now)) {
    // Entries carry their arguments, so only the first reading takes many.
    ask(slow_log_, {"SLOWLOG", "GET", reports_.has_read_slow_log() ? "4" : "64"},
        [this](const Reply& reply) {
          if (answered(slow_log_, reply)) emit(reports_.from_slow_log(reply, server_seconds_));
        });
  }
  if (latency_.trigger.due(now)) {
    ask(latency_, {"LATENCY", "LATEST"}, [this](const Reply& reply) {
      if (answered(latency_, reply)) emit(reports_.from_latency(reply, server_seconds_));
    });
  }
}

// By name, one at a time: a pattern would also return passwords, and Redis 6 takes only one.
void Poller::ask_settings() {
  gathered_ = settings_;
  for (const auto& name : config_names) {
    ask(config_, {"CONFIG", "GET", name}, [this, &name](const Reply& reply) {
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
  polled.times_lost = 0;
  if (reply.is_error()) refuse(polled, retry_refused_command_after);
  polled.refused = reply.is_error();
  return !polled.refused;
}

void Poller::on_lost(PolledCommand& polled) {
  if (++polled.times_lost < losses_to_count_as_refusal) return;
  refuse(polled, backoff_ceiling(first_wait_after_losses, retry_refused_command_after,
                                 polled.times_lost - losses_to_count_as_refusal + 1));
}

void Poller::refuse(PolledCommand& polled, Duration retry_after) {
  polled.trigger.postpone(clock_now() + retry_after);
  if (&polled == &info_) latest_info_.emplace();
  if (!std::exchange(polled.refused, true)) {
    log::info(std::format("{} refuses {}, so {}", shard_, polled.name, polled.loss));
  }
}

void Poller::emit(const std::vector<models::LatencyReport>& reports) const {
  for (const auto& report : reports) sink_(report);
}

}  // namespace precog::agent
