#include "models/engine.h"

#include <algorithm>
#include <utility>

#include "models/reported_faults.h"

namespace precog::models {
namespace {

// A server that answers probes for this long without answering INFO has stopped allowing it.
constexpr int ticks_until_info_is_stale = 20;

Role role_of(const Info& info) {
  if (!info[Field::is_replica]) return Role::unknown;
  return info.is(Field::is_replica) ? Role::replica : Role::primary;
}

}  // namespace

Engine::Engine(Duration deadline, const Parameters& parameters)
    : readings_{.deadline = deadline},
      stalls_{deadline, parameters},
      overload_{deadline, parameters},
      schedule_{deadline},
      forecasters_(resources().begin(), resources().end()) {
  findings_ = {&contact_finding_, &stalls_.finding(), &overload_.finding(), &write_finding_,
               &schedule_.finding()};
  for (const Forecaster& forecaster : forecasters_) findings_.push_back(&forecaster.finding());
  findings_.insert(findings_.end(), {&data_loss_.finding(), &replication_.finding(),
                                     &strain_.finding(), &aftermath_.finding()});
  judge_facts();
  decide({});
}

void Engine::observe(Instant now, const Sample& sample) {
  std::visit([this, now](const auto& content) { this->take(now, content); }, sample);
  const bool is_probe =
      std::holds_alternative<ProbePending>(sample) || std::holds_alternative<ProbeReply>(sample);
  if (!is_probe) judge_facts();
  decide(now);
}

void Engine::wake() {
  if (const auto due = wake_at()) decide(*due);
}

LearnedState Engine::memory(Instant now) const {
  LearnedState memory{.taken_at = now, .rhythms = schedule_.rhythms().memory()};
  for (std::size_t kind = 0; kind < stall_kind_count; ++kind) {
    memory.stalls[kind] = stalls_.histories()[kind].memory();
  }
  return memory;
}

void Engine::remember(Instant now, const LearnedState& memory) {
  remembered_until_ = memory.taken_at;
  schedule_.rhythms().remember(now, memory.rhythms);
  for (std::size_t kind = 0; kind < stall_kind_count; ++kind) {
    stalls_.histories()[kind].remember(memory.stalls[kind]);
  }
}

void Engine::take(Instant now, const Tick& tick) {
  if (tick.answered && !probe_ && !last_probe_was_late_) overload_.observe_on_time(now);
  if (tick.answered && ++ticks_without_info_ == ticks_until_info_is_stale) forget_process();
  aftermath_.advance(now);
  data_loss_.advance(now);
}

void Engine::take(Instant now, const ProbePending& silence) {
  if (!is_serving(contact_.kind)) return;
  if (!probe_) probe_.emplace();
  probe_->observe(silence);
  const bool likely_queue =
      overload_.finding() && probe_->ambiguous() && probe_->age() < hopeless * readings_.deadline;
  if (!likely_queue) stalls_.judge(now, *probe_, schedule_.expected());
  if (!stalls_.finding()) overload_.observe_waiting(now, *probe_);
}

void Engine::take(Instant now, const ProbeReply& answer) {
  last_probe_was_late_ = probe_.has_value();
  if (!probe_) {
    overload_.observe_on_time(now);
    return;
  }
  probe_->finish(answer.delay);
  const auto& stall = probe_->longest();
  // A lost packet on the probe's own socket is nothing to learn from.
  if (probe_->confirmed()) {
    stalls_.learn(now, stall);
    schedule_.observe_stall(now - probe_->queueing(), stall.length);
    note_wait(now, probe_->age());
  }
  if (stalls_.finding()) aftermath_.observe_stall(now, stall.length);
  overload_.observe_answered(now, *probe_);
  stalls_.clear();
  probe_.reset();
}

void Engine::take(Instant /*now*/, const ConnectionStatus& contact) {
  contact_ = contact;
  reached_ |= is_reply(contact.kind);
  if (is_serving(contact.kind)) return;
  stalls_.clear();
  probe_.reset();
  overload_.release();
  // A server that is out of reach may well be another process when it returns.
  if (!is_reply(contact.kind) || contact.kind == ConnectionStatus::Kind::full) forget_process();
}

void Engine::take(Instant /*now*/, WriteProbe probe) { write_probe_ = probe; }

void Engine::take(Instant now, const Info& info) {
  if (info.changed(Field::run_id, readings_.info)) forget_process();
  ticks_without_info_ = 0;
  const Info earlier = std::exchange(readings_.info, info);
  readings_.wait_share = to_seconds(waits_.at(now)) / to_seconds(readings_.deadline);
  if (info.changed(Field::forks, earlier)) {  // Known even with the latency monitor off.
    aftermath_.observe_report(
        now, {.name = "fork", .length = Duration{info[Field::last_fork_us].value_or(0)}});
  }
  replication_.observe(now, info, earlier);
  data_loss_.observe(now, info);
  // Loading looks like a fill, and stops by itself.
  if (info.is(Field::loading)) return;
  for (Forecaster& forecaster : forecasters_) forecaster.observe(now, readings_);
  overload_.observe_connections(now, info, earlier);
  schedule_.observe_info(now, readings_, earlier);
  strain_.observe(now, readings_, earlier);
}

void Engine::take(Instant /*now*/, const Settings& settings) { readings_.settings = settings; }

void Engine::take(Instant /*now*/, const Host& host) { readings_.update(host); }

void Engine::take(Instant now, const Report& report) {
  if (!report.ago) {
    aftermath_.observe_report(now, report);
    note_wait(now, report.length);
  } else if (report.is_command || report.name == "fork") {
    // It was learned as it happened. Reports are dated to the second.
    if (now - *report.ago - 1s <= remembered_until_) return;
    for (const StallKind kind : {StallKind::running, StallKind::unknown}) {
      stalls_.learn(now - *report.ago, {kind, report.length});
    }
  }
}

void Engine::take(Instant now, const PrimaryOffset& primary) {
  replication_.observe_primary(now, primary.offset);
}

// Drops all that was concluded from INFO. The shard's habits of stalling are kept.
void Engine::forget_process() {
  readings_ = {.settings = readings_.settings, .deadline = readings_.deadline};
  for (std::size_t i = 0; i < forecasters_.size(); ++i)
    forecasters_[i] = Forecaster{resources()[i]};
  strain_ = {};
  replication_ = {};
}

// Waits past the deadline, and those of an overload, are cut already and would only hide a drift.
void Engine::note_wait(Instant now, Duration wait) {
  if (wait < readings_.deadline && !overload_.finding()) waits_.note(now, wait);
}

void Engine::judge_facts() {
  contact_finding_ = judge_contact(contact_, reached_, readings_.info);
  write_finding_ = judge_writes(write_probe_, readings_);
}

void Engine::decide(Instant now) {
  schedule_.advance(now, probe_.has_value());
  // Nearly always there is nothing to say, and making a verdict afresh costs more than all the
  // rest.
  const bool calm =
      std::ranges::none_of(findings_, [](const Assessment* each) { return each->has_value(); });
  if (!std::exchange(was_calm_, calm) || !calm) verdict_ = merge(findings_);

  if (verdict_.state == State::cut) aftermath_ = {};  // It would pass for the cause of this cut.
  if (verdict_.state != State::cut) verdict_.risk = stalls_.risk();
  verdict_.role = role_of(readings_.info);
  verdict_.data_lost = data_loss_.finding().has_value();
  verdict_.replica = replication_.replica();
  if (verdict_.replica && (verdict_.data_lost || !is_serving(contact_.kind))) {
    verdict_.replica->fit = false;
  }
}

}  // namespace precog::models
