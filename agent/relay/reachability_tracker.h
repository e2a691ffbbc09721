#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "agent/relay/probe.h"

namespace precog::agent {

// Which shards a relay can reach itself. Behind a firewall a healthy shard is as silent as a dead
// one, so each is checked now and then while its agent vouches for it. Time is passed in.
class ReachabilityTracker {
 public:
  struct Tally {
    std::size_t reached = 0;
    std::size_t missed = 0;
    std::string example;  // Of those missed.
  };

  // `vouched` is whether an agent that is still heard says that the shard answers.
  void track(const std::string& shard, bool vouched);
  void forget(const std::string& shard);
  bool empty() const { return shards_.empty(); }

  // What the network adds to a probe on a new connection. Nothing unless the shard is in reach.
  std::optional<Duration> latency(const std::string& shard) const;
  // Of the shards that have been checked, if a result has changed and no check is out.
  std::optional<Tally> take_tally();

  bool is_checking(const std::string& shard) const { return checks_.contains(shard); }
  void note(const ProbeOutcome& outcome, Instant now);
  // The relay was held up, so the checks that are out can time nothing.
  void start_over(Instant paused_at, Instant now);
  // The shards to probe.
  std::vector<std::string> tick(Instant now);
  Instant next_tick() const;

 private:
  struct Shard {
    bool vouched = false;
    std::optional<Duration> latency;
    Duration pause{};  // Before the next check. Zero until the first has a result.
    Instant check_at;
  };

  struct Check {
    Instant asked_at;
    Duration waited{};  // Before it was started over.
    bool unsent = true;
    bool vouched = true;  // Throughout, so that only the path can be to blame for a silence.
  };

  void conclude(const std::string& name, std::optional<Duration> latency, Duration longest_pause,
                Instant now);

  std::unordered_map<std::string, Shard> shards_;
  std::set<std::pair<Instant, std::string>> due_;  // Those vouched for and not being checked.
  std::map<std::string, Check> checks_;
  bool changed_ = false;
};

}  // namespace precog::agent
