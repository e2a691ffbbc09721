#pragma once

#include <precog/verdict.h>

#include <map>
#include <set>

#include "common/clock.h"

namespace precog::agent {

// Lays drains and a suspension over the true verdicts. Time is passed in; it has no clock or lock.
class Overrides {
 public:
  // Takes a true verdict, and returns what to publish for it.
  Verdict accept(const Verdict& verdict, Instant now);
  // Whether to pass the withdrawal on now. A drain outlasts it: planned work often stops the agent
  // that watches the shard.
  bool withdraw(const std::string& shard);

  // The shard of this name, or else all that have it as an alias.
  std::vector<std::string> shards_called(const std::string& name) const;
  bool is_shadow(const std::string& shard) const;

  // Each replaces the one in force, which a length of zero ends, and says whether there was one.
  bool drain(const std::string& shard, Duration length, const std::string& who, Instant now);
  bool suspend(Duration length, Instant now);

  struct SinkEvent {
    std::vector<Verdict> verdicts;
    std::vector<std::string> withdrawn;
    std::vector<std::string> expired_drains;
    bool suspension_expired = false;
  };
  // To be called after drain() and suspend(), and at next_due().
  SinkEvent take_news(Instant now);
  std::optional<Instant> next_due() const;

 private:
  struct Truth {
    Verdict verdict;
    Instant heard_at;
    bool withdrawn = false;
  };
  struct Drain {
    std::string who;
    Instant ends_at;
    Instant renew_at;
  };

  Verdict overridden(const Truth& truth, Instant now) const;

  std::map<std::string, Truth> truths_;
  std::map<std::string, Drain> drains_;
  std::optional<Instant> suspended_until_;
  std::set<std::string> changed_;  // The shards to publish again.
};

}  // namespace precog::agent
