#include "agent/sampling/new_client_prober.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "redis/errors.h"
#include "redis/samples/info_parser.h"

namespace precog::agent {
namespace {

using models::InfoField;

// With the wait for an answer, this finds a fault within 4 s. A TLS handshake in each period costs
// the server about 0.1% of a core.
constexpr int ticks_between_attempts = 20;
constexpr Duration attempt_period = ticks_between_attempts * models::tick_interval;
// Longer than the 1 s after which TCP repeats a lost SYN.
constexpr int ticks_to_wait_for_answer = 15;
constexpr Duration least_gap_between_attempts = 500ms;
// One failure may be a lost packet, or a server on its way out.
constexpr int failures_to_report = 2;
// An address that balances over several servers leads elsewhere now and then, without having moved.
constexpr int times_elsewhere_to_follow = 3;
constexpr Duration expect_move_for = 15s;

// Spreads the shards over the period, and keeps attempts half-way between two readings of INFO,
// which would otherwise count the extra client.
Instant first_attempt(Instant phase) {
  const int ticks = static_cast<int>(std::random_device{}() % ticks_between_attempts);
  return phase + ticks * models::tick_interval + models::tick_interval / 2;
}

// These errors are about the server or the user, and come on open connections too.
bool is_admitted(const Reply& pong) {
  constexpr std::array<std::string_view, 5> general{"LOADING", "BUSY", "MASTERDOWN", "MISCONF",
                                                    "NOPERM"};
  return !pong.is_error() || std::ranges::contains(general, pong.error_code());
}

}  // namespace

NewClientProber::NewClientProber(asio::io_context& loop, ConnectionSettings& settings,
                                 Instant phase, SampleSink sink, Handler on_served)
    : connection_{loop, settings},
      sink_{std::move(sink)},
      on_served_{std::move(on_served)},
      due_at_{first_attempt(phase)} {
  connection_.on_open([this] { greet(); });
  connection_.on_failure([this](const ConnectionError& error) { fail(status_of(error)); });
}

void NewClientProber::tick(Instant now, const models::Info& info,
                           const PersistentConnection& open) {
  run_id_ = info[InfoField::run_id];
  is_replica_ = info.is(InfoField::is_replica);
  if (now >= due_at_) {
    // The phase is kept, or a pause of the agent would leave all shards connecting at the same
    // time.
    due_at_ += attempt_period * ((now - due_at_) / attempt_period + 1);
    is_due_ = true;
  }
  const bool expects_move = now < move_expected_until_ || times_elsewhere_ > 0;
  const bool is_wanted = std::exchange(is_wanted_soon_, false) || expects_move;
  const bool is_urgent = failures_ == 0 ? is_wanted : failures_ < failures_to_report;
  // An attempt that hangs is left open until the next is due, to be answered as soon as it can be.
  const bool is_waiting = is_trying_ && ticks_waited_ < ticks_to_wait_for_answer;
  if ((is_due_ || is_urgent) && !is_waiting && server_answers_ &&
      now - began_at_ >= least_gap_between_attempts) {
    // Routine attempts spare the name server, since discovery looks each name up anyway.
    connection_.restart(now, expects_move || failures_ > 0 ? nullptr : &open);
    is_trying_ = true;
    is_due_ = false;
    began_at_ = now;
    // The wait of a first failure counts towards that of its retry.
    if (failures_ == 0 || failures_ >= failures_to_report) ticks_waited_ = 0;
  }
  if (is_trying_) connection_.maintain(now, true);
}

void NewClientProber::on_answered_tick() {
  server_answers_ = true;
  if (!is_trying_ || !connection_.is_open()) return;
  if (++ticks_waited_ != ticks_to_wait_for_answer || connection_.has_replied()) return;
  failures_ = failures_to_report;
  report({models::ConnectionStatus::Kind::unreachable, "no answer in time"});
}

void NewClientProber::stop() {
  if (std::exchange(is_trying_, false)) connection_.close();
  failures_ = times_elsewhere_ = 0;
  report({});
}

void NewClientProber::expect_move(Instant now) {
  move_expected_until_ = now + expect_move_for;
  began_at_ = {};
}

void NewClientProber::greet() {
  connection_.queue({"PING"}, [this](const Reply& reply) { on_pong(reply); });
}

void NewClientProber::on_pong(const Reply& reply) {
  using Status = models::ConnectionStatus::Kind;
  if (!is_admitted(reply)) return fail({Status::dropped, "PING gets " + kind_of_error(reply)});
  failures_ = 0;
  report({Status::serving});
  if (!run_id_) return finish({});
  connection_.queue({"INFO"}, [this](const Reply& info) { finish(parse_info(info.text).info); });
  connection_.flush();
}

void NewClientProber::finish(const models::Info& found) {
  is_trying_ = false;
  on_served_(connection_, has_moved(found));
  connection_.close();
}

bool NewClientProber::has_moved(const models::Info& found) {
  const auto run_id = found[InfoField::run_id];
  const bool is_same_as_last = std::exchange(other_run_id_, run_id) == run_id;
  if (!run_id || !run_id_ || run_id == run_id_) {
    times_elsewhere_ = 0;
    return false;
  }
  times_elsewhere_ = is_same_as_last || times_elsewhere_ == 0 ? times_elsewhere_ + 1 : 0;
  const bool found_primary = is_replica_ && found[InfoField::is_replica] == 0;
  if (!found_primary && times_elsewhere_ < times_elsewhere_to_follow) return false;
  times_elsewhere_ = 0;
  move_expected_until_ = {};
  return true;
}

void NewClientProber::fail(models::ConnectionStatus status) {
  connection_.close();
  is_trying_ = server_answers_ = false;
  if (++failures_ >= failures_to_report) report(std::move(status));
}

void NewClientProber::report(models::ConnectionStatus status) {
  if (status == status_) return;
  status_ = std::move(status);
  sink_(models::NewClientStatus{status_});
}

}  // namespace precog::agent
