#pragma once

#include <vector>

#include "models/data_loss.h"
#include "models/forecaster.h"
#include "models/host_pressure.h"
#include "models/model.h"
#include "models/overload.h"
#include "models/recent_peak.h"
#include "models/replication.h"
#include "models/stall_attribution.h"
#include "models/stall_model.h"
#include "models/stall_schedule.h"

namespace precog::models {

// The whole model of one shard. It hands each sample to the parts that use it and merges their
// findings. The same samples always give the same verdicts.
class Engine final : public Model {
 public:
  Engine(Duration deadline, const Parameters& parameters);
  Engine(const Engine&) = delete;

  void observe(Instant now, const Sample& sample) override;
  const Verdict& verdict() const override { return verdict_; }
  std::optional<Instant> wake_at() const override { return schedule_.wake_at(); }
  void wake() override;
  LearnedState memory(Instant now) const override;
  void remember(Instant now, const LearnedState& memory) override;

 private:
  void take(Instant now, const Tick& tick);
  void take(Instant now, const ProbePending& silence);
  void take(Instant now, const ProbeReply& answer);
  void take(Instant now, const ConnectionStatus& contact);
  void take(Instant now, WriteProbe probe);
  void take(Instant now, const Info& info);
  void take(Instant now, const Settings& settings);
  void take(Instant now, const Host& host);
  void take(Instant now, const Report& report);
  void take(Instant now, const PrimaryOffset& primary);

  void forget_process();
  void note_wait(Instant now, Duration wait);
  void judge_facts();
  void decide(Instant now);

  Readings readings_;
  ConnectionStatus contact_;
  bool reached_ = false;
  WriteProbe write_probe_ = WriteProbe::unavailable;
  std::optional<LateProbe> probe_;
  bool last_probe_was_late_ = false;
  int ticks_without_info_ = 0;
  RecentPeak waits_;
  std::optional<Instant> remembered_until_;

  Assessment contact_finding_;
  Assessment write_finding_;
  StallModel stalls_;
  Overload overload_;
  StallSchedule schedule_;
  std::vector<Forecaster> forecasters_;
  HostPressure strain_;
  Replication replication_;
  DataLoss data_loss_;
  StallAttribution aftermath_;

  std::vector<const Assessment*> findings_;  // Of all the above.
  bool was_calm_ = false;                    // Whether none had anything to say last time.
  Verdict verdict_;
};

}  // namespace precog::models
