#pragma once

#include <string>

#include "models/model.h"

namespace precog::drill {

// What a sensible person would write in place of precog's model: the same samples and the same
// plain facts, with a fixed limit on silence and a fixed percentage for memory and connections.
class ThresholdModel : public models::Model {
 public:
  ThresholdModel(Duration longest_silence, int limit_percent)
      : longest_silence_{longest_silence}, limit_percent_{limit_percent} {}

  void observe(Instant now, const models::Sample& sample) override;
  const Verdict& verdict() const override { return verdict_; }
  std::optional<Instant> wake_at() const override { return stalls_at_; }
  void wake() override;

 private:
  Verdict decide() const;

  Duration longest_silence_;
  int limit_percent_;
  std::optional<Instant> stalls_at_;
  bool stalled_ = false;
  models::ConnectionStatus::Kind contact_ = models::ConnectionStatus::Kind::none;
  models::WriteProbe writes_ = models::WriteProbe::unavailable;
  models::Info info_;
  Verdict verdict_;
};

}  // namespace precog::drill
