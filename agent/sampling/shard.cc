#include "agent/sampling/shard.h"

#include <fmt/core.h>

#include "agent/log.h"

namespace precog::agent {

Shard::Shard(SamplingContext& context, Target target, Instant phase,
             std::unique_ptr<models::Judge> judge, Verdict identity, Outlet& outlet)
    : judge_{std::move(judge)},
      announcer_{std::move(identity)},
      outlet_{outlet},
      logged_{judge_->verdict()},
      sampler_{context, std::move(target), phase, [this](const auto& sample) { observe(sample); }} {
  announce(clock_now());
}

void Shard::advance(Instant now) {
  models::wake_until(*judge_, now, [this](Instant at) { announce(at); });
}

void Shard::change(const Verdict& identity, std::unique_ptr<models::Judge> judge) {
  if (judge) judge_ = std::move(judge);
  announcer_.identify(identity);
  announce(clock_now());
}

void Shard::observe(const models::Sample& sample) {
  const Instant now = clock_now();
  advance(now);
  judge_->observe(now, sample);
  in_force_.note(sample);
  outlet_.observe(announcer_.last().shard, now, sample);
  announce(now);
}

void Shard::announce(Instant now) {
  const Verdict* verdict = announcer_.consider(now, judge_->verdict());
  if (verdict == nullptr) return;
  outlet_.publish(*verdict);
  if (same_headline(*verdict, logged_) && verdict->state != State::blind) return;
  if (verdict->evidence == logged_.evidence && verdict->state == State::blind) return;
  logged_ = *verdict;
  const auto write = verdict->state == State::ok ? log::info : log::warn;
  write(fmt::format("{} {}", verdict->shard, summary(*verdict)));
}

}  // namespace precog::agent
