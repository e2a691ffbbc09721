#pragma once

#include "agent/publish_throttle.h"
#include "agent/recording/latest_samples.h"
#include "agent/sampling/sampler.h"
#include "agent/sinks/verdict_sink.h"
#include "common/clock.h"
#include "models/model.h"

namespace precog::agent {

// One watched server: its samples go to its judge, and the verdicts to the outlet.
class Shard {
 public:
  Shard(SamplingContext& context, ConnectionSettings settings, Instant phase,
        std::unique_ptr<models::Model> judge, Verdict identity, VerdictSink& sink);

  Sampler& sampler() { return sampler_; }
  Handover handover() const { return {model_->memory(clock_now()), in_force_.samples()}; }
  const Verdict& verdict() const { return throttle_.last(); }
  // Lets the judge act on any time that it was waiting for.
  void advance(Instant now);

  // Takes on new aliases and settings, and another judge if one is given.
  void change(const Verdict& identity, std::unique_ptr<models::Model> judge);

 private:
  void observe(const models::Sample& sample);
  void announce(Instant now);

  std::unique_ptr<models::Model> model_;
  LatestSamples in_force_;
  PublishThrottle throttle_;
  VerdictSink& sink_;
  Verdict logged_;
  Sampler sampler_;
};

}  // namespace precog::agent
