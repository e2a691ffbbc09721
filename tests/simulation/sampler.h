#pragma once

#include <functional>

#include "agent/publish_throttle.h"
#include "agent/sampling/probe_timer.h"
#include "common/periodic_trigger.h"
#include "models/engine.h"
#include "tests/simulation/stage.h"

namespace precog::simulation {

// Samples one invented server for a real engine, and announces its verdicts.
class Sampler {
 public:
  using VerdictSink = std::function<void(const Verdict&)>;

  Sampler(Stage& stage, const Server& server, std::uint64_t epoch, VerdictSink sink);

  void advance();

 private:
  struct Probe {
    Instant asked_at;
    agent::ProbeTimer timer;
    bool late = false;
  };

  void check_probe();
  models::Info info() const;
  void report(models::ConnectionStatus::Kind contact);
  void observe(const models::Sample& sample);
  void announce(Instant now);

  const Stage& stage_;
  const Server& server_;
  const VerdictSink sink_;
  const bool sees_process_;
  models::Engine engine_{deadline, {}};
  agent::PublishThrottle throttle_;

  PeriodicTrigger probe_pace_{5ms};
  PeriodicTrigger tick_pace_{models::tick_interval};
  std::optional<Probe> probe_;
  models::ConnectionStatus::Kind contact_ = models::ConnectionStatus::Kind::none;
  bool answered_ = false;
  bool last_was_late_ = false;
};

}  // namespace precog::simulation
