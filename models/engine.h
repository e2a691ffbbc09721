#pragma once

#include <memory>
#include <vector>

#include "models/data_loss_detector.h"
#include "models/exhaustion_forecaster.h"
#include "models/host_pressure.h"
#include "models/model.h"
#include "models/overload_controller.h"
#include "models/recent_peak.h"
#include "models/replication_monitor.h"
#include "models/reported_faults.h"
#include "models/stall_attribution.h"
#include "models/stall_model.h"
#include "models/stall_schedule.h"

namespace precog::models {

// The complete model of one shard. It passes each sample to the parts that use it, and merges their
// assessments into a verdict. The same samples always give the same verdicts.
class Engine final : public Model {
 public:
  Engine(Duration deadline, const Parameters& parameters);
  Engine(const Engine&) = delete;

  void observe(Instant now, const Sample& sample) override;
  const Verdict& verdict() const override { return verdict_; }
  std::optional<Instant> wake_at() const override { return schedule_.wake_at(); }
  void wake() override;
  LearnedState learned_state(Instant now) const override;
  void restore(Instant now, const LearnedState& state) override;

 private:
  void handle(Instant now, const Tick& tick);
  void handle(Instant now, const ProbePending& pending);
  void handle(Instant now, const ProbeReply& reply);
  void handle(Instant now, const ConnectionStatus& status);
  void handle(Instant now, const Info& info);
  void handle(Instant now, const ServerConfig& settings);
  void handle(Instant now, const HostStats& host);
  void handle(Instant now, const LatencyReport& report);
  void handle(Instant now, const PrimaryOffset& primary);
  // The remaining samples are outcomes of probes, which need no inference.
  void handle(Instant /*now*/, const auto& outcome) { reported_.observe(outcome); }

  void forget_process();
  void note_wait(Instant now, Duration wait);
  void assess_reported_faults();
  void update_verdict(Instant now);

  ServerReadings readings_;
  std::optional<Lineage> lineage_;
  ReportedFaults reported_;
  std::optional<LateProbe> probe_;
  LateProbe::Backlog backlog_;
  bool last_probe_was_late_ = false;
  int ticks_without_info_ = 0;
  RecentPeak waits_;
  std::optional<Instant> restored_state_at_;

  Assessment connection_assessment_;
  Assessment write_assessment_;
  Assessment doubt_;  // Stands in for `ok`, and for nothing else.
  StallModel stalls_;
  OverloadController overload_;
  StallSchedule schedule_;
  std::vector<ExhaustionForecaster> forecasters_;
  HostPressure host_pressure_;
  ReplicationMonitor replication_;
  DataLossDetector data_loss_;
  StallAttribution attribution_;

  std::vector<const Assessment*> assessments_;  // Points to the assessment of each part above.
  bool were_all_empty_ = false;                 // Whether all were empty at the last update.
  Verdict verdict_;
};

inline std::unique_ptr<Model> make_engine(Duration deadline, const Parameters& parameters) {
  return std::make_unique<Engine>(deadline, parameters);
}

}  // namespace precog::models
