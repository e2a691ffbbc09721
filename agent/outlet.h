#pragma once

#include <precog/verdict.h>

#include <vector>

#include "agent/clock.h"

namespace precog::agent {

// Where an agent's news goes. It is told on the event loop, and must not block.
class Outlet {
 public:
  virtual ~Outlet() = default;

  virtual void publish(const Verdict& verdict) = 0;
  // The agent no longer speaks of this shard.
  virtual void withdraw(const std::string& shard) = 0;
  // Each sample of a shard that this agent watches itself, before the verdict that it leads to.
  virtual void observe(const std::string& /*shard*/, Instant /*now*/, const models::Sample&) {}
};

// Passes all news on to several outlets, in the order in which they were added.
class Outlets final : public Outlet {
 public:
  void add(Outlet& outlet) { outlets_.push_back(&outlet); }
  void remove(Outlet& outlet) { std::erase(outlets_, &outlet); }

  void publish(const Verdict& verdict) override {
    for (Outlet* outlet : outlets_) outlet->publish(verdict);
  }
  void withdraw(const std::string& shard) override {
    for (Outlet* outlet : outlets_) outlet->withdraw(shard);
  }
  void observe(const std::string& shard, Instant now, const models::Sample& sample) override {
    for (Outlet* outlet : outlets_) outlet->observe(shard, now, sample);
  }

 private:
  std::vector<Outlet*> outlets_;
};

}  // namespace precog::agent
