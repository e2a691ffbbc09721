#pragma once

#include <precog/verdict.h>

#include <string>
#include <variant>
#include <vector>

#include "common/time.h"
#include "models/sample.h"

namespace precog::agent {

// A verdict to publish, or the name of a shard to withdraw.
using VerdictOrWithdrawal = std::variant<Verdict, std::string>;

// Receives an agent's verdicts. It is called on the event loop, and must not block.
class VerdictSink {
 public:
  virtual ~VerdictSink() = default;

  virtual void publish(const Verdict& verdict) = 0;
  // The agent no longer has a verdict for this shard.
  virtual void withdraw(const std::string& shard) = 0;
  // Each sample of a shard that this agent watches itself, before the verdict that it leads to.
  virtual void observe(const std::string& /*shard*/, Instant /*now*/, const models::Sample&) {}
};

// Passes every call on to several sinks, in the order in which they were added.
class SinkGroup final : public VerdictSink {
 public:
  void add(VerdictSink& sink) { sinks_.push_back(&sink); }
  void remove(VerdictSink& sink) { std::erase(sinks_, &sink); }

  void publish(const Verdict& verdict) override {
    for (VerdictSink* sink : sinks_) sink->publish(verdict);
  }
  void withdraw(const std::string& shard) override {
    for (VerdictSink* sink : sinks_) sink->withdraw(shard);
  }
  void observe(const std::string& shard, Instant now, const models::Sample& sample) override {
    for (VerdictSink* sink : sinks_) sink->observe(shard, now, sample);
  }

 private:
  std::vector<VerdictSink*> sinks_;
};

}  // namespace precog::agent
