#pragma once

#include <precog/verdict.h>

#include "models/learned_state.h"
#include "models/sample.h"

namespace precog::models {

// Turns one shard's samples into its verdict. Time never runs backwards from call to call.
class Model {
 public:
  virtual ~Model() = default;

  virtual void observe(Instant now, const Sample& sample) = 0;
  virtual const Verdict& verdict() const = 0;

  // When the verdict will next change without a sample, if it will. The driver calls wake() once
  // that time has come, and always before it passes on a later sample.
  virtual std::optional<Instant> wake_at() const { return std::nullopt; }
  virtual void wake() {}

  // What it has learned so far. Another judge can take that up, before its first sample.
  virtual LearnedState memory(Instant /*now*/) const { return {}; }
  virtual void remember(Instant /*now*/, const LearnedState& /*memory*/) {}
};

// Wakes the judge for each time up to `now` that it asks for, and calls `after` with that time.
template <typename After>
void wake_until(Model& judge, Instant now, After after) {
  for (auto due = judge.wake_at(); due && *due <= now; due = judge.wake_at()) {
    judge.wake();
    after(*due);
  }
}

}  // namespace precog::models
