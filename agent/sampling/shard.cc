#include "agent/sampling/shard.h"

#include <format>

#include "agent/log.h"
#include "common/clock.h"

namespace precog::agent {

Shard::Shard(SamplingContext& context, ConnectionSettings settings, Instant phase,
             std::unique_ptr<models::Model> model, Verdict identity, VerdictSink& sink)
    : model_{std::move(model)},
      throttle_{std::move(identity)},
      sink_{sink},
      logged_{model_->verdict()},
      sampler_{context, std::move(settings), phase,
               [this](const auto& sample) { observe(sample); }} {
  publish_verdict(clock_now());
}

void Shard::advance(Instant now) {
  models::wake_until(*model_, now, [this](Instant at) { publish_verdict(at); });
}

void Shard::change(const Verdict& identity, std::unique_ptr<models::Model> model) {
  if (model) model_ = std::move(model);
  throttle_.identify(identity);
  publish_verdict(clock_now());
}

void Shard::observe(const models::Sample& sample) {
  const Instant now = clock_now();
  advance(now);
  model_->observe(now, sample);
  latest_samples_.note(sample);
  sink_.observe(throttle_.last().shard, now, sample);
  publish_verdict(now);
}

void Shard::publish_verdict(Instant now) {
  const Verdict* verdict = throttle_.consider(now, model_->verdict());
  if (verdict == nullptr) return;
  sink_.publish(*verdict);
  if (same_headline(*verdict, logged_) && verdict->state != State::blind) return;
  if (verdict->evidence == logged_.evidence && verdict->state == State::blind) return;
  logged_ = *verdict;
  const auto write = verdict->state == State::ok ? log::info : log::warn;
  write(std::format("{} {}", verdict->shard, summary(*verdict)));
}

}  // namespace precog::agent
