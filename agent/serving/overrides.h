#pragma once

#include <precog/verdict.h>

#include <map>
#include <set>

#include "common/time.h"

namespace precog::agent {

// Applies drains and a suspension to the verdicts that the sources publish. It has no clock or
// lock.
class Overrides {
 public:
  // Takes a source's verdict, and returns what to publish for it.
  Verdict accept(const Verdict& verdict, Instant now);
  // Whether to pass the withdrawal on now. It waits for the end of a drain, because planned work
  // often stops the agent that watches the shard.
  bool withdraw(const std::string& shard);

  // The shard of this name, or else all that have it as an alias.
  std::vector<std::string> shards_called(const std::string& name) const;
  bool is_shadow(const std::string& shard) const;

  // Each replaces the drain or suspension in force, and returns whether there was one. A length of
  // zero ends it.
  bool drain(const std::string& shard, Duration length, const std::string& who, Instant now);
  bool suspend(Duration length, Instant now);

  struct Changes {
    std::vector<Verdict> verdicts;
    std::vector<std::string> withdrawn;
    std::vector<std::string> expired_drains;
    bool suspension_expired = false;
  };
  // To be called after drain() and suspend(), and at next_due().
  Changes take_changes(Instant now);
  std::optional<Instant> next_due() const;

 private:
  struct Original {
    Verdict verdict;
    Instant received_at;
    bool withdrawn = false;
  };
  struct Drain {
    std::string who;
    Instant ends_at;
    Instant renew_at;
  };

  Verdict overridden(const Original& original, Instant now) const;

  std::map<std::string, Original> originals_;
  std::map<std::string, Drain> drains_;
  std::optional<Instant> suspended_until_;
  std::set<std::string> changed_;  // The shards to publish again.
};

}  // namespace precog::agent
