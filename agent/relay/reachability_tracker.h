#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "agent/relay/probe.h"

namespace precog::agent {

// Which shards a relay can reach itself. Behind a firewall a healthy shard is as silent as a dead
// one, so each is checked now and then while its agent reports it up. Time is passed in.
class ReachabilityTracker {
 public:
  struct Summary {
    std::size_t reached = 0;
    std::size_t unreached = 0;
    std::string example;  // One of the unreached.
  };

  // `reported_up` is whether a connected agent says that the shard answers.
  void track(const std::string& shard, bool reported_up);
  void forget(const std::string& shard);
  bool empty() const { return shards_.empty(); }

  // What the network adds to a probe on a new connection. Nothing unless the shard is in reach.
  std::optional<Duration> latency(const std::string& shard) const;
  // Of the shards that have been checked, if a result has changed and no check is out.
  std::optional<Summary> take_summary();

  bool is_checking(const std::string& shard) const { return checks_.contains(shard); }
  void record(const ShardProbeResult& outcome, Instant now);
  // The relay was paused, so the checks in flight cannot measure latency, and are sent again.
  void restart_checks(Instant paused_at, Instant now);
  // The shards to probe.
  std::vector<std::string> tick(Instant now);
  Instant next_tick() const;

 private:
  struct Shard {
    bool reported_up = false;
    std::optional<Duration> latency;
    Duration interval{};  // Before the next check. Zero until the first has a result.
    Instant check_at;
  };

  struct Check {
    Instant probed_at;
    Duration waited{};  // Before it was restarted.
    bool unsent = true;
    bool reported_up = true;  // All along, so that a silence must be the path's fault.
  };

  void finish_check(const std::string& name, std::optional<Duration> latency,
                    Duration longest_interval, Instant now);

  std::unordered_map<std::string, Shard> shards_;
  std::set<std::pair<Instant, std::string>> due_;  // Those reported up and not being checked.
  std::map<std::string, Check> checks_;
  bool changed_ = false;
};

}  // namespace precog::agent
