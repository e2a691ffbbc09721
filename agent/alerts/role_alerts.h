#pragma once

#include <map>
#include <vector>

#include "agent/alerts/alert.h"
#include "proto/role_tracker.h"

namespace precog::agent {

// Raises an alert for each change of role, which ends by itself after the hold time. It stands
// beside the alert for the shard's state, because a failover is news even when it fails no call.
class RoleAlerts {
 public:
  explicit RoleAlerts(Duration hold) : hold_{hold} {}

  void observe(Instant now, const Verdict& verdict);
  void withdraw(const std::string& shard) { roles_.forget(shard); }

  // The alerts that are firing, and those that have ended since the last call.
  std::vector<Alert> advance(Instant now);

 private:
  struct Firing {
    Alert alert;
    Instant until;
  };

  Duration hold_;
  RoleTracker roles_;
  std::map<std::pair<Level, std::string>, Firing> firing_;
};

}  // namespace precog::agent
