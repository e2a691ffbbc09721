#include "agent/sampling/heartbeat.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "models/reported_faults.h"

namespace precog::agent {
namespace {

using Kind = models::ConnectionStatus::Kind;

constexpr Duration ask_witness_at = 3ms;
constexpr Duration witness_patience = 2ms;
// A link that is silent for this long, while the server answers on the other, is dead.
constexpr Duration dead_after = 1s;
constexpr Duration longest_reconnect_gap = 8s;
constexpr Duration retry_when_denied = 5s;
// Long enough for a server that broke the protocol or a limit to be asked again, and to fail again.
constexpr Duration distrust_for = 5s;

models::ConnectionStatus contact_of(const Reply& reply) {
  if (!reply.is_error()) return {Kind::serving};
  const auto code = reply.error_code();
  if (code == "LOADING") return {Kind::loading};
  if (code == "BUSY") return {Kind::busy};
  if (code == "MASTERDOWN") return {Kind::primary_down};
  if (code == "MISCONF") return {Kind::save_failed};
  if (code == "NOPERM") return {Kind::denied, "the user may not run PING (NOPERM)"};
  return {Kind::denied, "the server answers PING with an error"};
}

models::ConnectionStatus contact_of(const ConnectionError& error) {
  using enum ConnectionError::Kind;
  switch (error.kind()) {
    case dns: return {Kind::dns, error.what()};
    case refused: return {Kind::refused, error.what()};
    case unreachable: return {Kind::unreachable, error.what()};
    case closed:
      return {Kind::dropped, "the server closes each connection unanswered; does it expect TLS?"};
    case full: return {Kind::full, error.what()};
    case tls: return {Kind::tls, error.what()};
    case auth: return {Kind::auth, error.what()};
    case protocol: return {Kind::protocol, error.what()};
    case local: break;
  }
  return {Kind::local, error.what()};
}

}  // namespace

Heartbeat::Heartbeat(PersistentConnection& first, PersistentConnection& second,
                     const LocalProcess& process, SampleSink sink,
                     std::function<void()> on_probe_end)
    : links_{&first, &second},
      process_{process},
      sink_{std::move(sink)},
      on_probe_end_{std::move(on_probe_end)} {
  for (std::size_t link = 0; link < links_.size(); ++link) {
    links_[link]->on_failure([this, link](const auto& error) { on_failure(link, error); });
  }
}

void Heartbeat::tick(Instant now) {
  for (PersistentConnection* link : links_) link->maintain(now);
  if (probe_) return;
  replace_dead_link(now);
  if (now >= quiet_until_) begin();
}

void Heartbeat::check() {
  const auto checked = probe_ ? probe_->timer.check(clock_now()) : std::nullopt;
  if (!checked) return;
  const Duration age = *checked;

  // In this order, the reading is known to be from within the silence.
  const auto thread = read_main_thread();
  if (std::ranges::any_of(links_, &PersistentConnection::has_input)) return;
  probe_->age = age;
  probe_->witnessed |= witnessed();
  sink_(models::ProbePending{.age = age, .witnessed = probe_->witnessed, .thread = thread});

  // Both sockets may have been lost on the way, with the server none the worse.
  if (age >= probe_->reconnect_at_age && links_[1]->ready()) {
    probe_->reconnect_at_age += std::min(age, longest_reconnect_gap);
    links_[1]->close();
  }
  for (std::size_t link = 0; link < links_.size(); ++link) {
    if (age >= ask_witness_at && links_[link]->ready() && !is_asked(link)) ask(link);
  }
}

std::optional<Instant> Heartbeat::next_check() const {
  if (!probe_) return std::nullopt;
  return probe_->timer.next_check();
}

bool Heartbeat::serving() const { return models::is_serving(contact_.kind); }

void Heartbeat::begin() {
  const std::size_t link = links_[0]->idle() || !links_[1]->ready() ? 0 : 1;
  if (!links_[link]->ready()) return;
  ++probe_number_;
  probe_ = Probe{.asked_at = clock_now(), .reconnect_at_age = dead_after};
  ask(link);
  probe_->timer = ProbeTimer{clock_now() + fastest_.value_or(0us)};
}

void Heartbeat::ask(std::size_t link) {
  probe_->sent_on[link] = links_[link]->generation();
  probe_->sent_at_age[link] = probe_->age;
  links_[link]->queue(
      {"PING"}, [this, number = probe_number_](const Reply& reply) { on_reply(number, reply); });
  links_[link]->flush();
}

bool Heartbeat::is_asked(std::size_t link) const {
  return probe_->sent_on[link] == links_[link]->generation();
}

bool Heartbeat::witnessed() const {
  const Duration last_sent = std::ranges::max(probe_->sent_at_age);
  return is_asked(0) && is_asked(1) &&
         probe_->age - last_sent >= fastest_.value_or(0us) + witness_patience;
}

std::optional<models::MainThread> Heartbeat::read_main_thread() {
  auto thread = process_.read_main_thread();
  if (!thread) return std::nullopt;
  if (!probe_->first_reading) probe_->first_reading = thread;
  thread->cpu_time -= probe_->first_reading->cpu_time;
  if (thread->io_calls) *thread->io_calls -= probe_->first_reading->io_calls.value_or(0);
  return thread;
}

void Heartbeat::on_reply(std::uint64_t number, const Reply& reply) {
  if (!probe_ || number != probe_number_) return;
  const Instant now = clock_now();
  const Probe probe = *std::exchange(probe_, std::nullopt);
  ++answers_;
  tick_.answered = true;
  if (contact_.kind != Kind::protocol || now >= distrusted_until_) report(contact_of(reply));
  if (contact_.kind == Kind::denied) quiet_until_ = now + retry_when_denied;

  const Duration delay = probe.timer.delay(now);
  const bool late = probe.age > 0us;
  if (late || last_was_late_) sink_(models::ProbeReply{late ? delay : 0us});
  last_was_late_ = late;
  if (delay > dead_after / 2) answering_since_ = now;

  note_round_trip(now, now - probe.asked_at);
  if (!late) {
    ++tick_.on_time;
    tick_.round_trip_sum += std::min(now - probe.asked_at, *fastest_ + models::late_after);
  }
  on_probe_end_();
}

void Heartbeat::note_round_trip(Instant now, Duration round_trip) {
  fastest_lately_ = std::min(fastest_lately_, round_trip);
  fastest_ = std::min(fastest_.value_or(round_trip), round_trip);
  // Slowly, so that a standing queue does not pass for a longer route.
  if (fastest_period_.due(now)) {
    fastest_ = std::min(std::exchange(fastest_lately_, Duration::max()), 2 * *fastest_);
  }
}

void Heartbeat::on_failure(std::size_t link, const ConnectionError& error) {
  PersistentConnection& other = *links_[1 - link];
  const bool other_is_silent = probe_ && probe_->age >= dead_after;
  // A frozen server cannot finish a login either, which is news only if nothing else has shown it.
  const bool is_news =
      error.kind() != ConnectionError::Kind::unreachable || (probe_ && !probe_->witnessed);
  if (error.kind() == ConnectionError::Kind::protocol) {
    distrusted_until_ = clock_now() + distrust_for;
  } else if (other.proven() && !(other_is_silent && is_news)) {
    return;
  }
  if (other_is_silent) other.close();
  probe_.reset();
  report(contact_of(error));
}

void Heartbeat::replace_dead_link(Instant now) {
  for (PersistentConnection* link : links_) {
    const auto since = link->waiting_since();
    if (since && now - std::max(*since, answering_since_) > dead_after && !link->has_input()) {
      link->close();
    }
  }
}

void Heartbeat::report(models::ConnectionStatus contact) {
  if (contact == contact_) return;
  contact_ = std::move(contact);
  sink_(contact_);
}

}  // namespace precog::agent
