#pragma once

#include <functional>

#include "agent/publish_throttle.h"
#include "agent/sampling/probe_timer.h"
#include "common/periodic_trigger.h"
#include "models/engine.h"
#include "tests/simulation/environment.h"

namespace precog::simulation {

// Samples one simulated server for a real engine, and publishes its verdicts.
class Sampler {
 public:
  using VerdictSink = std::function<void(const Verdict&)>;

  Sampler(Environment& env, const SimulatedServer& server, std::uint64_t epoch, VerdictSink sink);

  void advance();

 private:
  struct Probe {
    Instant sent_at;
    agent::ProbeTimer timer;
    Duration queue_wait{};
    bool late = false;
  };

  void check_probe();
  Refusal refusal() const;
  Duration probe_lag() const;
  void probe_writes();
  void probe_as_new_client();
  models::Info info() const;
  void report(models::ConnectionStatus::Kind status);
  void observe(const models::Sample& sample);
  void publish(Instant now);

  const Environment& env_;
  const SimulatedServer& server_;
  const VerdictSink sink_;
  const bool sees_process_;
  models::Engine engine_{deadline, {}};
  agent::PublishThrottle throttle_;

  PeriodicTrigger probe_trigger_{5ms};
  PeriodicTrigger tick_trigger_{models::tick_interval};
  std::optional<Probe> probe_;
  models::ConnectionStatus::Kind status_ = models::ConnectionStatus::Kind::none;
  models::WriteProbeResult writes_ = models::WriteProbeResult::unavailable;
  models::KeyProbeResult::Kind keys_ = models::KeyProbeResult::Kind::none;
  PeriodicTrigger new_client_trigger_{2s};
  bool answered_ = false;
  bool last_was_late_ = false;
};

}  // namespace precog::simulation
