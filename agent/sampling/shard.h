#pragma once

#include "agent/announcer.h"
#include "agent/outlet.h"
#include "agent/recording/samples_in_force.h"
#include "agent/sampling/sampler.h"
#include "models/judge.h"

namespace precog::agent {

// One watched server: its samples go to its judge, and the verdicts to the outlet.
class Shard {
 public:
  Shard(SamplingContext& context, Target target, Instant phase,
        std::unique_ptr<models::Judge> judge, Verdict identity, Outlet& outlet);

  Sampler& sampler() { return sampler_; }
  Handover handover() const { return {judge_->memory(clock_now()), in_force_.samples()}; }
  const Verdict& verdict() const { return announcer_.last(); }
  // Lets the judge act on any time that it was waiting for.
  void advance(Instant now);

  // Takes on new aliases and settings, and another judge if one is given.
  void change(const Verdict& identity, std::unique_ptr<models::Judge> judge);

 private:
  void observe(const models::Sample& sample);
  void announce(Instant now);

  std::unique_ptr<models::Judge> judge_;
  SamplesInForce in_force_;
  Announcer announcer_;
  Outlet& outlet_;
  Verdict logged_;
  Sampler sampler_;
};

}  // namespace precog::agent
