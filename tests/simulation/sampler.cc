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
    probe_ = Probe{now, agent::ProbeTimer{now + step}};
  }
  if (!tick_trigger_.due(now)) return;
  observe(models::Tick{.answered = std::exchange(answered_, false)});
  if (server_.served_at == now) observe(info());
}

void Sampler::check_probe() {
  if (server_.served_at > probe_->sent_at) {
    const Probe probe = *std::exchange(probe_, std::nullopt);
    answered_ = true;
    report(StatusKind::serving);
    if (std::exchange(last_was_late_, probe.late) || probe.late)
      observe(models::ProbeReply{probe.late ? probe.timer.delay(env_.now) : 0us});
  } else if (const auto age = probe_->timer.check(env_.now)) {
    probe_->late = true;
    models::ProbePending pending{.age = *age, .second_connection_silent = *age >= 6ms};
    if (sees_process_) {
      const auto state =
          env_.now < server_.stalled_until ? server_.stall_state : models::ThreadState::runnable;
      const bool spins = state == models::ThreadState::runnable;
      pending.thread = {.state = state, .cpu_time = spins ? *age : 0us, .io_calls = 0};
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
