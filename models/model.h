#pragma once

#include <precog/verdict.h>

#include "models/learned_state.h"
#include "models/sample.h"

namespace precog::models {

// Turns one shard's samples into its verdict. `now` must never decrease from call to call.
class Model {
 public:
  virtual ~Model() = default;

  virtual void observe(Instant now, const Sample& sample) = 0;
  virtual const Verdict& verdict() const = 0;

  // When the verdict will next change without a sample, if it will. The caller must call wake()
  // once that time has come, and always before it passes in a later sample.
  virtual std::optional<Instant> wake_at() const { return std::nullopt; }
  virtual void wake() {}

  // What the model has learned so far. It can be restored into another model before that one's
  // first sample.
  virtual LearnedState learned_state(Instant /*now*/) const { return {}; }
  virtual void restore(Instant /*now*/, const LearnedState& /*state*/) {}
};

// Wakes the model at each time up to `now` that it asks for, and calls `after` with that time.
template <typename After>
void wake_until(Model& model, Instant now, After after) {
  for (auto due = model.wake_at(); due && *due <= now; due = model.wake_at()) {
    model.wake();
    after(*due);
  }
}

}  // namespace precog::models
