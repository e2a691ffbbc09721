#pragma once

#include "agent/publish_throttle.h"
#include "agent/recording/latest_samples.h"
#include "agent/sampling/sampler.h"
#include "agent/sinks/verdict_sink.h"
#include "common/clock.h"
#include "models/model.h"

namespace precog::agent {

// One watched server: its samples go to its model, and the model's verdicts to the sink.
class Shard {
 public:
  Shard(SamplingContext& context, ConnectionSettings settings, Instant phase,
        std::unique_ptr<models::Model> model, Verdict identity, VerdictSink& sink);

  Sampler& sampler() { return sampler_; }
  Handover handover() const {
    return {model_->learned_state(clock_now()), latest_samples_.samples()};
  }
  const Verdict& verdict() const { return throttle_.last(); }
  // Runs the model's timers that are due by `now`.
  void advance(Instant now);

  // Takes new aliases and settings, and another model if one is given.
  void change(const Verdict& identity, std::unique_ptr<models::Model> model);

 private:
  void observe(const models::Sample& sample);
  void publish_verdict(Instant now);

  std::unique_ptr<models::Model> model_;
  LatestSamples latest_samples_;
  PublishThrottle throttle_;
  VerdictSink& sink_;
  Verdict logged_;
  Sampler sampler_;
};

}  // namespace precog::agent
