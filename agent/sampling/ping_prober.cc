#include "agent/sampling/ping_prober.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "models/reported_faults.h"

namespace precog::agent {
namespace {

using Kind = models::ConnectionStatus::Kind;

constexpr Duration repeat_probe_at = 3ms;
constexpr Duration repeat_timeout = 2ms;
// A connection that is silent for this long, while the server answers on the other, is dead.
constexpr Duration dead_after = 1s;
constexpr Duration longest_reconnect_gap = 8s;
constexpr Duration retry_when_denied = 5s;
// Long enough for a server that broke the protocol or a limit to be asked again, and to fail again.
constexpr Duration protocol_error_holds_for = 5s;

models::ConnectionStatus status_of_ping(const Reply& reply) {
  if (!reply.is_error()) return {Kind::serving};
  const auto code = reply.error_code();
  if (code == "LOADING") return {Kind::loading};
  if (code == "BUSY") return {Kind::busy};
  if (code == "MASTERDOWN") return {Kind::primary_down};
  if (code == "MISCONF") return {Kind::save_failed};
  if (code == "NOPERM") return {Kind::denied, "the user may not run PING (NOPERM)"};
  return {Kind::denied, "the server answers PING with an error"};
}

}  // namespace

PingProber::PingProber(PersistentConnection& first, PersistentConnection& second,
                       const LocalProcess& process, SampleSink sink,
                       std::function<void()> on_probe_end)
    : connections_{&first, &second},
      process_{process},
      sink_{std::move(sink)},
      on_probe_end_{std::move(on_probe_end)} {
  for (std::size_t index = 0; index < connections_.size(); ++index) {
    connections_[index]->on_failure([this, index](const auto& error) { on_failure(index, error); });
  }
}

void PingProber::tick(Instant now, bool may_begin) {
  if (probe_) return;
  replace_dead_connection(now);
  if (may_begin && now >= quiet_until_) begin();
}

void PingProber::check() {
  const auto checked = probe_ ? probe_->timer.check(clock_now()) : std::nullopt;
  if (!checked) return;
  const Duration age = *checked;

  // Read the thread first and then check for a reply, so that the reading is known to be from while
  // the probe was unanswered.
  const auto thread = read_main_thread();
  if (std::ranges::any_of(connections_, &PersistentConnection::has_input)) return;
  probe_->age = age;
  probe_->second_connection_silent |= second_connection_silent();
  sink_(models::ProbePending{
      .age = age, .second_connection_silent = probe_->second_connection_silent, .thread = thread});

  // Reconnect now and then, because the network may have dropped both connections to a healthy
  // server.
  if (age >= probe_->reconnect_at_age && connections_[1]->ready()) {
    probe_->reconnect_at_age += std::min(age, longest_reconnect_gap);
    connections_[1]->close();
  }
  for (std::size_t index = 0; index < connections_.size(); ++index) {
    if (age >= repeat_probe_at && connections_[index]->ready() && !is_sent_on(index))
      send_on(index);
  }
}

std::optional<Instant> PingProber::next_check() const {
  if (!probe_) return std::nullopt;
  return probe_->timer.next_check();
}

bool PingProber::serving() const { return models::is_serving(status_.kind); }

bool PingProber::is_stuck() const { return probe_ && probe_->age >= dead_after; }

void PingProber::interrupt(models::ConnectionStatus status) {
  probe_.reset();
  report(std::move(status));
}

void PingProber::begin() {
  const std::size_t index = connections_[0]->idle() || !connections_[1]->ready() ? 0 : 1;
  if (!connections_[index]->ready()) return;
  ++probe_number_;
  probe_ = Probe{.sent_at = clock_now(), .reconnect_at_age = dead_after};
  send_on(index);
  probe_->timer = ProbeTimer{clock_now() + fastest_.value_or(0us)};
}

void PingProber::send_on(std::size_t index) {
  probe_->sent_on[index] = connections_[index]->generation();
  probe_->sent_at_age[index] = probe_->age;
  connections_[index]->queue(
      {"PING"}, [this, number = probe_number_](const Reply& reply) { on_reply(number, reply); });
  connections_[index]->flush();
}

bool PingProber::is_sent_on(std::size_t index) const {
  return probe_->sent_on[index] == connections_[index]->generation();
}

bool PingProber::second_connection_silent() const {
  const Duration last_sent = std::ranges::max(probe_->sent_at_age);
  return is_sent_on(0) && is_sent_on(1) &&
         probe_->age - last_sent >= fastest_.value_or(0us) + repeat_timeout;
}

std::optional<models::MainThread> PingProber::read_main_thread() {
  auto thread = process_.read_main_thread();
  if (!thread) return std::nullopt;
  if (!probe_->first_reading) probe_->first_reading = thread;
  thread->cpu_time -= probe_->first_reading->cpu_time;
  if (thread->io_calls) *thread->io_calls -= probe_->first_reading->io_calls.value_or(0);
  return thread;
}

void PingProber::on_reply(std::uint64_t number, const Reply& reply) {
  if (!probe_ || number != probe_number_) return;
  const Instant now = clock_now();
  const Probe probe = *std::exchange(probe_, std::nullopt);
  ++answers_;
  tick_.answered = true;
  if (status_.kind != Kind::protocol || now >= protocol_error_until_) report(status_of_ping(reply));
  if (status_.kind == Kind::denied) quiet_until_ = now + retry_when_denied;

  const Duration delay = probe.timer.delay(now);
  const bool late = probe.age > 0us;
  if (late || last_was_late_) sink_(models::ProbeReply{late ? delay : 0us});
  last_was_late_ = late;
  if (delay > dead_after / 2) answering_since_ = now;

  note_round_trip(now, now - probe.sent_at);
  if (!late) {
    ++tick_.on_time;
    tick_.round_trip_sum += std::min(now - probe.sent_at, *fastest_ + models::late_after);
  }
  on_probe_end_();
}

void PingProber::note_round_trip(Instant now, Duration round_trip) {
  fastest_lately_ = std::min(fastest_lately_, round_trip);
  fastest_ = std::min(fastest_.value_or(round_trip), round_trip);
  // It at most doubles in a period, so that a lasting queue is not taken for a longer route.
  if (fastest_period_.due(now)) {
    fastest_ = std::min(std::exchange(fastest_lately_, Duration::max()), 2 * *fastest_);
  }
}

void PingProber::on_failure(std::size_t index, const ConnectionError& error) {
  PersistentConnection& other = *connections_[1 - index];
  const bool other_is_silent = is_stuck();
  // A frozen server cannot finish a login either, so a timeout is worth reporting only if the probe
  // has not already gone unanswered on both connections.
  const bool is_worth_reporting = error.kind() != ConnectionError::Kind::unreachable ||
                                  (probe_ && !probe_->second_connection_silent);
  if (error.kind() == ConnectionError::Kind::protocol) {
    protocol_error_until_ = clock_now() + protocol_error_holds_for;
  } else if (other.has_replied() && !(other_is_silent && is_worth_reporting)) {
    return;
  }
  if (other_is_silent) other.close();
  interrupt(status_of(error));
}

void PingProber::replace_dead_connection(Instant now) {
  for (PersistentConnection* connection : connections_) {
    const auto since = connection->waiting_since();
    if (since && now - std::max(*since, answering_since_) > dead_after &&
        !connection->has_input()) {
      connection->abandon();
    }
  }
}

void PingProber::report(models::ConnectionStatus status) {
  if (status == status_) return;
  status_ = std::move(status);
  sink_(status_);
}

}  // namespace precog::agent
