#pragma once

#include <string>

#include "models/judge.h"

namespace precog::drill {

// What a sensible person would write in place of precog's model: the same samples and the same
// plain facts, with a fixed limit on silence and a fixed percentage for memory and connections.
class StaticJudge : public models::Judge {
 public:
  StaticJudge(models::Duration longest_silence, int limit_percent)
      : longest_silence_{longest_silence}, limit_percent_{limit_percent} {}

  void observe(models::Instant now, const models::Sample& sample) override;
  const Verdict& verdict() const override { return verdict_; }
  std::optional<models::Instant> wake_at() const override { return stalls_at_; }
  void wake() override;

 private:
  Verdict decide() const;

  models::Duration longest_silence_;
  int limit_percent_;
  std::optional<models::Instant> stalls_at_;
  bool stalled_ = false;
  models::Contact::Kind contact_ = models::Contact::Kind::none;
  models::WriteProbe writes_ = models::WriteProbe::unavailable;
  models::Info info_;
  Verdict verdict_;
};

}  // namespace precog::drill
