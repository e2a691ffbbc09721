#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/relay/reachability_tracker.h"

namespace precog::agent {

// What a relay's probes show of a shard whose agent is lost.
enum class Liveness { pending, alive, dead, unknown, out_of_reach };

// Decides when to probe the shards whose agents are lost, and whether they are dead. A silent shard
// is dead only if the relay could reach it before, and if, for as long as the probe was out, the
// relay was running and had a witness: another agent or shard whose messages prove that the network
// works. Time is passed in.
class LostShardDetector {
 public:
  struct Target {
    bool nearby = false;  // Whether it is on this host.
    Duration deadline{};
    Instant quiet_since;
  };

  ReachabilityTracker reachability;

  // Starts to probe the shard, unless it is a suspect already. Returns what is known so far.
  Liveness add_suspect(const std::string& shard, const Target& target);
  void remove_suspect(const std::string& shard) { suspects_.erase(shard); }
  bool empty() const { return suspects_.empty() && own_shards_.empty() && reachability.empty(); }

  // A witness sent a message at that time. One on this host proves nothing about the network.
  void record_contact(bool nearby, Instant at);
  // A shard that this agent watches itself is a witness for as long as it answers.
  void add_own_witness(const std::string& shard, bool nearby) { own_shards_[shard] = nearby; }
  void remove_own_witness(const std::string& shard) { own_shards_.erase(shard); }

  // Call at next_tick(), with what the probes' sockets have shown since `now`.
  std::vector<ProbeRequest> tick(const std::vector<ShardProbeResult>& outcomes, Instant now);
  Instant next_tick() const;
  bool is_probing(const std::string& shard) const {
    return suspects_.contains(shard) || reachability.is_checking(shard);
  }
  // The shards whose liveness has changed since the last call.
  std::vector<std::string> take_changed();

 private:
  struct Suspect {
    Target target;
    std::optional<Duration> latency;  // As ReachabilityTracker has it.
    Liveness liveness = Liveness::pending;
    bool unanswered = false;
    Instant probed_at;  // When the first probe of the present silence was sent.
    Instant next_probe_at;
  };
  using Entry = std::pair<const std::string, Suspect>;

  struct Contact {
    Instant last = Instant::min();
    Instant since = Instant::max();  // Since when there has been contact without a break.
  };

  void record(const ShardProbeResult& outcome, Instant now);
  std::vector<ProbeRequest> due_probes(Instant now);
  void check_timeout(Entry& entry, Instant now);
  void probe_a_witness_early(Instant now);
  void set_liveness(Entry& entry, Liveness liveness);
  const Contact& contact_for(const Suspect& suspect) const {
    return suspect.target.nearby ? any_ : remote_;
  }

  std::map<std::string, Suspect> suspects_;
  std::map<std::string, bool> own_shards_;  // Whether each is nearby.
  std::vector<std::string> changed_;
  Contact any_;
  Contact remote_;
  Instant ticked_at_;
  bool was_probing_ = false;  // If so, one more tick lets the sockets be closed.
};

}  // namespace precog::agent
