#include "models/late_probe.h"

#include <algorithm>
#include <utility>

namespace precog::models {
namespace {

// A runnable thread that gets this share of a CPU counts as running. It is low because the kernel
// updates CPU time only at its own tick, so a busy thread can look partly idle.
constexpr double running_cpu_share = 0.4;
// How long /proc must show a stuck thread to confirm a stall without the second connection.
constexpr Duration least_watched = 5ms;

// Redis answers in batches, and a probe waits for one or two of them, depending on when it arrives.
// So waits in a steady queue differ by this factor.
constexpr double wait_spread = 2;
// A queue that is growing is expected to go on at the same rate, up to this factor for each probe.
// A higher one would delay the cut of a stall that happens to follow a late probe.
constexpr double fastest_growth = 3;
// The share of a wait that is still remembered a probe later.
constexpr double wait_kept = 0.8;

// Both readings must be runnable, because a paused server also reads its sockets now and then, but
// sleeps in between.
bool kept_serving(const MainThread& before, const MainThread& after) {
  return before.state == ThreadState::runnable && after.state == ThreadState::runnable &&
         after.io_calls > before.io_calls;
}

bool serves_nobody(StallKind kind) {
  return kind == StallKind::stopped || kind == StallKind::disk_wait;
}

}  // namespace

void LateProbe::observe(const ProbePending& pending) {
  second_connection_silent_ |= pending.second_connection_silent;
  if (const auto& thread = pending.thread) {
    const bool progress = last_ && kept_serving(*last_, *thread);
    if (progress) {
      began_at_age_ = pending.age;
      time_in_state_ = {};
    }
    if (progress || !last_) {
      first_read_at_age_ = pending.age;
      first_cpu_time_ = thread->cpu_time;
    }
    const auto state = std::to_underlying(thread->state);
    if (state < time_in_state_.size()) time_in_state_[state] += pending.age - age_;
    age_ = pending.age;
    // A stopped process is seen running for a moment after it resumes.
    if (progress || current_.kind != StallKind::stopped) current_.kind = classify(*thread);
    last_ = thread;
  }
  extend(pending.age);
}

void LateProbe::finish(Duration delay) { extend(std::max(delay, age_)); }

bool LateProbe::ambiguous() const {
  if (has_io_counts() || serves_nobody(current_.kind)) return false;
  return current_.kind != StallKind::sleeping || backlog_.slept;
}

LateProbe::Backlog LateProbe::backlog(Duration limit) const {
  if (has_io_counts() || age_ >= limit) return {};
  if (serves_nobody(current_.kind)) return backlog_;
  const double growth = to_seconds(age_) / to_seconds(std::max(backlog_.recent_wait, late_after));
  const double margin = wait_spread * std::clamp(growth, 1.0, fastest_growth);
  const Duration recent_wait = std::max(age_, scaled(backlog_.recent_wait, wait_kept));
  return {.recent_wait = recent_wait,
          .longest_next_wait = scaled(recent_wait, margin),
          .slept = backlog_.slept || current_.kind == StallKind::sleeping};
}

bool LateProbe::confirmed() const {
  if (second_connection_silent_ || current_.kind == StallKind::stopped) return true;
  // A sleeping thread proves nothing: an idle server with a dead probe socket sleeps too.
  const bool seen_stuck =
      current_.kind == StallKind::running || current_.kind == StallKind::disk_wait;
  return seen_stuck && has_io_counts() && age_ - first_read_at_age_ >= least_watched;
}

StallKind LateProbe::classify(const MainThread& thread) const {
  if (thread.state == ThreadState::stopped || thread.state == ThreadState::exiting) {
    return StallKind::stopped;
  }
  const auto usual = std::ranges::max_element(time_in_state_) - time_in_state_.begin();
  if (static_cast<ThreadState>(usual) == ThreadState::sleeping) return StallKind::sleeping;
  if (static_cast<ThreadState>(usual) == ThreadState::disk_wait) return StallKind::disk_wait;
  const Duration watched = age_ - first_read_at_age_;
  return thread.cpu_time - first_cpu_time_ >= scaled(watched, running_cpu_share)
             ? StallKind::running
             : StallKind::starved;
}

void LateProbe::extend(Duration age) {
  age_ = age;
  const bool queueing = ambiguous() && age < backlog_.longest_next_wait;
  const Stall stall{current_.kind, queueing ? Duration{} : age - began_at_age_};
  current_ = stall;
  if (stall.length >= longest_.length) longest_ = stall;
}

}  // namespace precog::models
