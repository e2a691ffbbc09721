#include "tests/models/simulated_shard.h"

#include <algorithm>
#include <utility>

namespace precog::models {

SimulatedShard::SimulatedShard(Duration own_deadline)
    : deadline_{own_deadline}, engine_{std::in_place, deadline_, Parameters{}} {
  info[InfoField::run_id] = 1;
  info[InfoField::is_replica] = 0;
  feed(ConnectionStatus{ConnectionStatus::Kind::serving});
}

void SimulatedShard::feed(const Sample& sample) {
  engine_->observe(now_, sample);
  note(now_);
}

void SimulatedShard::run(Duration duration, const std::function<void(double)>& before_info) {
  const Instant start = now_;
  if (duration >= 5ms && std::exchange(was_late_, false)) feed(ProbeReply{});
  for (next_tick_ = std::max(next_tick_, now_); next_tick_ < start + duration;
       next_tick_ += tick_interval) {
    pass_to(next_tick_);
    if (before_info) before_info(to_seconds(now_ - start));
    feed(Tick{.answered = true});
    feed(info);
  }
  pass_to(start + duration);
}

std::optional<Duration> SimulatedShard::stall(const StallSpec& stall) {
  const Instant start = now_;
  std::optional<Duration> cut_at;
  for (Duration age = late_after; age < stall.length; age = next_pending_age(age)) {
    pass_to(start + age);
    ProbePending pending{.age = age,
                         .second_connection_silent = stall.second_connection_silent && age >= 6ms};
    if (stall.state) {
      pending.thread = {.state = *stall.state,
                        .cpu_time = scaled(age - late_after, stall.cpu_share),
                        .io_calls = stall.serves_others ? age / 1ms : 0};
    }
    feed(pending);
    if (!cut_at && verdict().state == State::cut && !verdict().forecast) cut_at = age;
  }
  pass_to(start + stall.length);
  feed(ProbeReply{stall.length});
  was_late_ = true;
  return cut_at;
}

void SimulatedShard::restart_agent() {
  const LearnedState state = engine_->learned_state(now_);
  engine_.emplace(deadline_, Parameters{}).restore(now_, state);
  feed(ConnectionStatus{ConnectionStatus::Kind::serving});
}

std::optional<SimulatedShard::Change> SimulatedShard::first(State state) const {
  const auto found = std::ranges::find(changes_, state, [](auto& c) { return c.verdict.state; });
  return found == changes_.end() ? std::nullopt : std::optional{*found};
}

int SimulatedShard::count(State state) const {
  return static_cast<int>(
      std::ranges::count(changes_, state, [](auto& c) { return c.verdict.state; }));
}

void SimulatedShard::pass_to(Instant time) {
  wake_until(*engine_, time, [this](Instant at) { note(at); });
  now_ = time;
}

void SimulatedShard::note(Instant at) {
  if (!same_headline(verdict(), last_)) changes_.push_back({at, verdict()});
  last_ = verdict();
}

}  // namespace precog::models
