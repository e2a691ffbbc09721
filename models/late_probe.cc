#include "models/late_probe.h"

#include <algorithm>

namespace precog::models {
namespace {

// The kernel adds up CPU time only at its own tick, so a busy thread can look a little idle.
constexpr double running_cpu_share = 0.4;
constexpr Duration least_watched = 5ms;

// A paused server still reads its sockets now and then, but it sleeps in between.
bool kept_serving(const MainThread& before, const MainThread& after) {
  return before.state == ThreadState::runnable && after.state == ThreadState::runnable &&
         after.io_calls > before.io_calls;
}

}  // namespace

void LateProbe::observe(const ProbePending& silence) {
  witnessed_ |= silence.witnessed;
  if (const auto& thread = silence.thread) {
    const bool progress = last_ && kept_serving(*last_, *thread);
    if (progress) {
      began_at_age_ = silence.age;
      time_in_state_ = {};
    }
    if (progress || !last_) {
      first_read_at_age_ = silence.age;
      first_cpu_time_ = thread->cpu_time;
    }
    const auto state = static_cast<std::size_t>(thread->state);
    if (state < time_in_state_.size()) time_in_state_[state] += silence.age - age_;
    age_ = silence.age;
    // A stopped process is seen running for a moment after it resumes.
    if (progress || current_.kind != StallKind::stopped) current_.kind = classify(*thread);
    last_ = thread;
  }
  extend(silence.age);
}

void LateProbe::finish(Duration delay) { extend(std::max(delay, age_)); }

bool LateProbe::confirmed() const {
  if (witnessed_ || current_.kind == StallKind::stopped) return true;
  // A sleeping thread proves nothing: an idle server with a dead probe socket sleeps too.
  const bool seen_stuck =
      current_.kind == StallKind::running || current_.kind == StallKind::disk_wait;
  return seen_stuck && last_->io_calls && age_ - first_read_at_age_ >= least_watched;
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
  const Stall stall{current_.kind, age - began_at_age_};
  current_ = stall;
  if (stall.length >= longest_.length) longest_ = stall;
}

}  // namespace precog::models
