#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/relay/reachability_tracker.h"

namespace precog::agent {

// A relay hears from each upstream this often, and takes two missed heartbeats for silence.
inline constexpr std::chrono::milliseconds upstream_heartbeat{25};
inline constexpr int missed_upstream_heartbeats = 2;
inline constexpr Duration upstream_silence = missed_upstream_heartbeats * upstream_heartbeat;

// Decides when to probe the shards whose agents are lost, and what their silence means. It means
// death only if the relay could reach the shard before, and ran and heard from something else the
// whole time that the probe was out. Time is passed in.
class LostShardDetector {
 public:
  enum class Finding { pending, alive, dead, unsure, out_of_reach };

  struct Subject {
    bool nearby = false;  // Whether it is on this host.
    Duration deadline{};
    Instant quiet_since;
  };

  ReachabilityTracker reach;

  // Returns what has been found so far. Opening it again changes nothing.
  Finding open(const std::string& shard, const Subject& subject);
  void close(const std::string& shard) { cases_.erase(shard); }
  bool empty() const { return cases_.empty() && own_shards_.empty() && reach.empty(); }

  // Something answered at that time. What is on this host says nothing for the network.
  void witness(bool nearby, Instant at);
  // A shard that this agent watches itself is a witness for as long as it answers.
  void add_own_witness(const std::string& shard, bool nearby) { own_shards_[shard] = nearby; }
  void drop_own_witness(const std::string& shard) { own_shards_.erase(shard); }

  // Call at next_tick(), with what the probes' sockets have shown since `now`.
  std::vector<ProbeOrder> tick(const std::vector<ProbeOutcome>& outcomes, Instant now);
  Instant next_tick() const;
  bool is_probing(const std::string& shard) const {
    return cases_.contains(shard) || reach.is_checking(shard);
  }
  // The shards whose findings have changed since the last call.
  std::vector<std::string> take_changed();

 private:
  struct Case {
    Subject subject;
    std::optional<Duration> latency;  // As ReachabilityTracker has it.
    Finding finding = Finding::pending;
    bool unanswered = false;
    Instant asked_at;  // When the present silence was first put to the test.
    Instant probe_at;
  };
  using Entry = std::pair<const std::string, Case>;

  struct Hearing {
    Instant last = Instant::min();
    Instant since = Instant::max();  // Without a break.
  };

  void note(const ProbeOutcome& outcome, Instant now);
  std::vector<ProbeOrder> order_probes(Instant now);
  void judge(Entry& entry, Instant now);
  void hurry_a_witness(Instant now);
  void find(Entry& entry, Finding finding);
  const Hearing& hearing_for(const Case& one) const { return one.subject.nearby ? any_ : remote_; }

  std::map<std::string, Case> cases_;
  std::map<std::string, bool> own_shards_;  // Whether each is nearby.
  std::vector<std::string> changed_;
  Hearing any_;
  Hearing remote_;
  Instant ticked_at_;
  bool was_probing_ = false;  // If so, one more tick lets the sockets be closed.
};

}  // namespace precog::agent
