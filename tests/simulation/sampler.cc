#include "tests/simulation/sampler.h"

#include <utility>

namespace precog::simulation {

using models::InfoField;
using StatusKind = models::ConnectionStatus::Kind;

Sampler::Sampler(Environment& env, const SimulatedServer& server, std::uint64_t epoch,
                 VerdictSink sink)
    : env_{env},
      server_{server},
      sink_{std::move(sink)},
      sees_process_{!env.rng.one_in(3)},
      throttle_{{.shard = server.name, .deadline = deadline}, epoch} {
  publish(env.now);
}

void Sampler::advance() {
  const Instant now = env_.now;
  models::wake_until(engine_, now, [this](Instant at) { publish(at); });
  if (now < server_.down_until) {
    probe_.reset();
    report(StatusKind::refused);
  } else if (probe_) {
    check_probe();
  } else if (probe_trigger_.due(now)) {
    probe_ = Probe{now, agent::ProbeTimer{now + step}, server_.queue_wait};
  }
  if (!tick_trigger_.due(now)) return;
  observe(models::Tick{.answered = std::exchange(answered_, false)});
  if (server_.served_at != now || probe_lag() > deadline || refusal() == Refusal::busy) return;
  observe(info());
  probe_writes();
  probe_as_new_client();
}

Refusal Sampler::refusal() const {
  return env_.now < server_.seems_to_refuse_until ? server_.refusal : Refusal::none;
}

Duration Sampler::probe_lag() const {
  return env_.now < server_.probe_lag_until ? server_.probe_lag : 0us;
}

void Sampler::probe_writes() {
  using enum models::WriteProbeResult;
  // By Refusal.
  constexpr std::array results{accepted,         accepted, paused,      save_failed, out_of_memory,
                               too_few_replicas, accepted, unavailable, accepted};
  const models::WriteProbeResult result = results[std::to_underlying(refusal())];
  if (std::exchange(writes_, result) != result) observe(result);
}

void Sampler::probe_as_new_client() {
  using KeyKind = models::KeyProbeResult::Kind;
  const KeyKind keys = refusal() == Refusal::cluster_down ? KeyKind::cluster_down : KeyKind::none;
  if (std::exchange(keys_, keys) != keys) observe(models::KeyProbeResult{keys});
  if (!new_client_trigger_.due(env_.now)) return;
  const bool is_accepted = refusal() != Refusal::not_accepting;
  observe(models::NewClientStatus{{is_accepted ? StatusKind::serving : StatusKind::unreachable}});
}

void Sampler::check_probe() {
  if (server_.served_at > probe_->sent_at + probe_->queue_wait + probe_lag()) {
    const Probe probe = *std::exchange(probe_, std::nullopt);
    answered_ = true;
    report(refusal() == Refusal::busy ? StatusKind::busy : StatusKind::serving);
    if (std::exchange(last_was_late_, probe.late) || probe.late)
      observe(models::ProbeReply{probe.late ? probe.timer.delay(env_.now) : 0us});
  } else if (const auto age = probe_->timer.check(env_.now)) {
    probe_->late = true;
    models::ProbePending pending{.age = *age, .second_connection_silent = *age >= 6ms};
    // Only a server on another machine has a path that can be slow.
    if (sees_process_ && probe_lag() == 0us) {
      const auto state =
          env_.now < server_.stalled_until ? server_.stall_state : models::ThreadState::runnable;
      const bool spins = state == models::ThreadState::runnable;
      const bool serves_others = probe_->queue_wait > 0us && server_.served_at == env_.now;
      pending.thread = {.state = state,
                        .cpu_time = spins ? *age : 0us,
                        .io_calls = serves_others ? *age / step : 0};
    }
    observe(pending);
  }
}

models::Info Sampler::info() const {
  constexpr std::int64_t limit = 100 << 20;
  constexpr std::int64_t usual = limit / 5;
  models::Info info;
  info[InfoField::run_id] = server_.down_until.time_since_epoch().count();
  info[InfoField::is_replica] = 0;
  info[InfoField::eviction] = static_cast<int>(models::Eviction::none);
  info[InfoField::max_memory] = limit;
  info[InfoField::used_memory] = usual;
  if (refusal() == Refusal::full) info[InfoField::clients] = info[InfoField::max_clients] = 100;
  if (env_.now < server_.full_at) {
    *info[InfoField::used_memory] +=
        (limit - usual) * (env_.now - server_.fill_from) / (server_.full_at - server_.fill_from);
  }
  return info;
}

void Sampler::report(StatusKind status) {
  if (std::exchange(status_, status) != status) observe(models::ConnectionStatus{status});
}

void Sampler::observe(const models::Sample& sample) {
  engine_.observe(env_.now, sample);
  publish(env_.now);
}

void Sampler::publish(Instant now) {
  if (const Verdict* verdict = throttle_.consider(now, engine_.verdict())) sink_(*verdict);
}

}  // namespace precog::simulation
