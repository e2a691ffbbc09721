#pragma once

#include "models/model.h"

namespace precog::drill {

// The baseline for precog's model. It takes the same samples and cuts on the same explicit errors,
// but with a fixed limit on a probe's age and a fixed percentage of memory and connections.
class ThresholdModel : public models::Model {
 public:
  ThresholdModel(Duration probe_timeout, int limit_percent)
      : probe_timeout_{probe_timeout}, limit_percent_{limit_percent} {}

  void observe(Instant now, const models::Sample& sample) override;
  const Verdict& verdict() const override { return verdict_; }
  std::optional<Instant> wake_at() const override { return stalls_at_; }
  void wake() override;

 private:
  Verdict decide() const;

  Duration probe_timeout_;
  int limit_percent_;
  std::optional<Instant> stalls_at_;
  bool stalled_ = false;
  models::ConnectionStatus::Kind connection_ = models::ConnectionStatus::Kind::none;
  models::WriteProbeResult writes_ = models::WriteProbeResult::unavailable;
  models::Info info_;
  Verdict verdict_;
};

}  // namespace precog::drill
