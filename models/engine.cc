#include "models/engine.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "models/lineage.h"

namespace precog::models {
namespace {

// After this many ticks with probe replies but no INFO, assume that INFO is no longer permitted.
constexpr int ticks_until_info_is_stale = 20;

Role role_of(const Info& info) {
  if (!info[InfoField::is_replica]) return Role::unknown;
  return info.is(InfoField::is_replica) ? Role::replica : Role::primary;
}

}  // namespace

Engine::Engine(Duration deadline, const Parameters& parameters)
    : readings_{.deadline = deadline},
      stalls_{deadline, parameters},
      overload_{deadline, parameters},
      schedule_{deadline},
      forecasters_(resources().begin(), resources().end()) {
  assessments_ = {&connection_assessment_, &stalls_.assessment(), &overload_.assessment(),
                  &write_assessment_, &schedule_.assessment()};
  for (const ExhaustionForecaster& forecaster : forecasters_) {
    assessments_.push_back(&forecaster.assessment());
  }
  assessments_.insert(assessments_.end(),
                      {&data_loss_.assessment(), &replication_.assessment(),
                       &host_pressure_.assessment(), &attribution_.assessment()});
  assess_reported_faults();
  update_verdict({});
}

void Engine::observe(Instant now, const Sample& sample) {
  std::visit([this, now](const auto& content) { this->handle(now, content); }, sample);
  const bool is_probe =
      std::holds_alternative<ProbePending>(sample) || std::holds_alternative<ProbeReply>(sample);
  if (!is_probe) assess_reported_faults();
  update_verdict(now);
}

void Engine::wake() {
  if (const auto due = wake_at()) update_verdict(*due);
}

LearnedState Engine::learned_state(Instant now) const {
  LearnedState state{.taken_at = now, .periodic = schedule_.periodic().saved_state()};
  std::ranges::transform(stalls_.histories(), state.stalls.begin(), &StallHistory::table);
  return state;
}

void Engine::restore(Instant now, const LearnedState& state) {
  restored_state_at_ = state.taken_at;
  schedule_.periodic().restore(now, state.periodic);
  for (auto&& [history, table] : std::views::zip(stalls_.histories(), state.stalls)) {
    history.restore(table);
  }
}

void Engine::handle(Instant now, const Tick& tick) {
  if (tick.answered && !probe_ && !last_probe_was_late_) overload_.observe_on_time(now);
  if (tick.answered && ++ticks_without_info_ == ticks_until_info_is_stale) forget_process();
  attribution_.advance(now);
  data_loss_.advance(now);
  replication_.advance(now);
}

void Engine::handle(Instant now, const ProbePending& pending) {
  if (!reported_.serving()) return;
  if (!probe_) probe_.emplace(std::exchange(backlog_, {}));
  probe_->observe(pending);
  const bool likely_queue = overload_.assessment() && probe_->ambiguous() &&
                            probe_->age() < max_probe_deadlines * readings_.deadline;
  if (!likely_queue) stalls_.assess(now, *probe_, schedule_.expected());
  if (!stalls_.assessment()) overload_.observe_waiting(now, *probe_);
}

void Engine::handle(Instant now, const ProbeReply& reply) {
  last_probe_was_late_ = probe_.has_value();
  if (!probe_) {
    backlog_ = {};
    overload_.observe_on_time(now);
    return;
  }
  probe_->finish(reply.delay);
  backlog_ = probe_->backlog(max_probe_deadlines * readings_.deadline);
  const auto& stall = probe_->longest();
  // Do not learn from an unconfirmed delay, which may be a lost packet on the probe's own socket,
  // or from the waits of a queue, which would pass for harmless or periodic stalls.
  const bool was_queue = overload_.assessment() && probe_->ambiguous() && !stalls_.assessment();
  if (probe_->confirmed() && !was_queue) {
    stalls_.learn(now, stall);
    schedule_.observe_stall(now - probe_->queueing(), stall.length);
    note_wait(now, probe_->age());
  }
  if (stalls_.assessment()) attribution_.observe_stall(now, stall.length);
  overload_.observe_answered(now, *probe_);
  stalls_.clear();
  probe_.reset();
}

void Engine::handle(Instant /*now*/, const ConnectionStatus& status) {
  reported_.observe(status);
  if (is_serving(status.kind)) return;
  stalls_.clear();
  probe_.reset();
  overload_.release();
  // An unreachable server may have restarted by the time it is reached again.
  if (!server_replied(status.kind) || status.kind == ConnectionStatus::Kind::full) forget_process();
}

void Engine::handle(Instant now, const Info& info) {
  if (info.changed(InfoField::run_id, readings_.info)) forget_process();
  ticks_without_info_ = 0;
  const Info earlier = std::exchange(readings_.info, info);
  readings_.wait_share = to_seconds(waits_.at(now)) / to_seconds(readings_.deadline);
  if (info.changed(InfoField::forks, earlier)) {  // INFO gives this without the latency monitor.
    attribution_.observe_report(
        now, {.name = "fork", .length = Duration{info[InfoField::last_fork_us].value_or(0)}});
  }
  lineage_ = lineage_of(info, lineage_, earlier.is(InfoField::is_replica));
  reported_.observe(now, info, earlier);
  replication_.observe(now, info, earlier);
  data_loss_.observe(now, info);
  // Memory grows during loading but stops by itself, so it must not be forecast as exhaustion.
  if (info.is(InfoField::loading)) return;
  for (ExhaustionForecaster& forecaster : forecasters_) forecaster.observe(now, readings_);
  overload_.observe_connections(now, info, earlier);
  schedule_.observe_info(now, readings_, earlier);
  host_pressure_.observe(now, readings_, earlier);
}

void Engine::handle(Instant /*now*/, const ServerConfig& settings) {
  readings_.settings = settings;
}

void Engine::handle(Instant /*now*/, const HostStats& host) { readings_.update(host); }

void Engine::handle(Instant now, const LatencyReport& report) {
  if (!report.ago) {
    attribution_.observe_report(now, report);
    note_wait(now, report.length);
  } else if (report.is_command || report.name == "fork") {
    // Skip entries that the restored state already includes. Their times are rounded to the second.
    if (now - *report.ago - 1s <= restored_state_at_) return;
    for (const StallKind kind : {StallKind::running, StallKind::unknown}) {
      stalls_.learn(now - *report.ago, {kind, report.length});
    }
  }
}

void Engine::handle(Instant now, const PrimaryOffset& primary) {
  replication_.observe_primary(now - primary.age, primary.offset);
}

// Resets everything that was derived from INFO. The history of stalls is kept.
void Engine::forget_process() {
  readings_ = {.settings = readings_.settings, .deadline = readings_.deadline};
  for (ExhaustionForecaster& forecaster : forecasters_) forecaster.reset();
  host_pressure_ = {};
  replication_ = {};
  lineage_.reset();
}

// Feeds the latency forecast. Waits past the deadline or during overload are left out, because they
// are cut already and would hide a slow drift.
void Engine::note_wait(Instant now, Duration wait) {
  if (wait < readings_.deadline && !overload_.assessment()) waits_.note(now, wait);
}

void Engine::assess_reported_faults() {
  connection_assessment_ = reported_.assess_connection(readings_.info);
  write_assessment_ = reported_.assess_writes(readings_);
  doubt_ = reported_.assess_doubt(readings_.info);
}

void Engine::update_verdict(Instant now) {
  schedule_.advance(now, probe_.has_value());
  // Usually every assessment is empty. Skip the merge then, because building a Verdict costs more
  // than all the rest of this update.
  const bool all_empty = !doubt_ && std::ranges::none_of(assessments_, [](const Assessment* each) {
    return each->has_value();
  });
  if (!std::exchange(were_all_empty_, all_empty) || !all_empty) verdict_ = merge(assessments_);
  if (doubt_ && verdict_.state == State::ok) verdict_ = *doubt_;

  // The cause of an earlier stall would be mistaken for the cause of this cut.
  if (verdict_.state == State::cut) attribution_ = {};
  if (verdict_.state != State::cut) verdict_.risk = stalls_.risk();
  verdict_.role = role_of(readings_.info);
  verdict_.lineage = lineage_;
  verdict_.data_lost = data_loss_.assessment().has_value();
  verdict_.replica = replication_.replica();
  if (verdict_.replica && (verdict_.data_lost || !reported_.serving())) {
    verdict_.replica->fit = false;
  }
}

}  // namespace precog::models
