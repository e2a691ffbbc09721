#include "agent/sampling/poller.h"

#include <format>
#include <utility>

#include "agent/log.h"
#include "common/clock.h"
#include "redis/samples/info_parser.h"

namespace precog::agent {
namespace {

using models::Field;

// An ordinary INFO earns a pause of 5 ms, and the largest is parsed once a second.
constexpr Duration pause_per_byte = 1us;

}  // namespace

Poller::Poller(LocalProcess& process, std::string shard, SampleSink sink)
    : process_{process}, shard_{std::move(shard)}, sink_{std::move(sink)} {}

void Poller::tick(Instant now, PersistentConnection& link, bool info_due) {
  info_wanted_ |= info_due;
  if (!link.ready() || pending_.use_count() > 1) return;
  link_ = &link;
  if (info_wanted_ && info_.pace.due(now)) {
    info_wanted_ = false;
    ask_info();
  } else if (is_replica_ && role_pace_.due(now)) {
    ask_role();
  }
  // The first INFO dates the reports that were there before.
  if (link.proven()) {
    ask_reports(now);
    if (config_.pace.due(now)) ask_settings();
  }
  if (pending_.use_count() > 1) link.flush();
}

void Poller::ask(std::initializer_list<std::string_view> command,
                 PersistentConnection::ReplyHandler handler) {
  link_->queue(command, [pending = pending_, take = std::move(handler)](const Reply& reply) {
    take(reply);
  });
}

void Poller::read_reports_soon() {
  for (Question* question : {&slow_log_, &latency_}) {
    if (!question->refused) question->pace.make_due();
  }
}

void Poller::ask_info() {
  process_.before_info();
  ask({"INFO"}, [this](const Reply& reply) {
    is_replica_ = false;
    if (!answered(info_, reply)) return;
    info_.pace.postpone(clock_now() + pause_per_byte * std::ssize(reply.text));
    const auto [info, pid, cpu_time] = parse_info(reply.text);
    if (std::exchange(run_id_, info[Field::run_id]) != info[Field::run_id]) {
      reports_ = {};
      process_.forget();
    }
    process_.after_info(pid, cpu_time);
    if (info[Field::server_time_ms]) server_seconds_ = *info[Field::server_time_ms] / 1000;
    is_replica_ = info[Field::is_replica] == 1;
    sink_(info);
  });
}

// Writers are waiting for the news of a promotion, and the next INFO would be late for them.
void Poller::ask_role() {
  ask({"INFO", "replication"}, [this](const Reply& reply) {
    info_wanted_ |= parse_info(reply.text).info[Field::is_replica] == 0;
  });
}

void Poller::ask_reports(Instant now) {
  if (slow_log_.pace.due(now)) {
    // Entries carry their arguments, so only the first reading takes many.
    ask({"SLOWLOG", "GET", reports_.has_read_slow_log() ? "4" : "64"}, [this](const Reply& reply) {
      if (answered(slow_log_, reply)) emit(reports_.from_slow_log(reply, server_seconds_));
    });
  }
  if (latency_.pace.due(now)) {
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

bool Poller::answered(Question& question, const Reply& reply) {
  const auto code = reply.error_code();
  if (code == "LOADING" || code == "BUSY" || code == "MASTERDOWN") return false;
  if (reply.is_error()) {
    question.pace.postpone(clock_now() + retry_when_refused);
    if (!question.refused) {
      log::info(std::format("{} refuses {}, so {}", shard_, question.name, question.loss));
    }
  }
  question.refused = reply.is_error();
  return !question.refused;
}

void Poller::emit(const std::vector<models::Report>& reports) const {
  for (const auto& report : reports) sink_(report);
}

}  // namespace precog::agent
