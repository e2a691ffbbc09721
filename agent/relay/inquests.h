#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/clock.h"

namespace precog::agent {

// A relay hears from each upstream this often, and takes two missed heartbeats for silence.
inline constexpr std::chrono::milliseconds upstream_heartbeat{25};
inline constexpr int missed_upstream_heartbeats = 2;
inline constexpr Duration upstream_silence = missed_upstream_heartbeats * upstream_heartbeat;

enum class ProbeResult {
  reply,     // Any bytes at all.
  hang_up,   // Its answer was to close a new connection, as a TLS server does.
  failure,   // Refused, reset or unreachable: no reply will come.
  not_sent,  // Its name is still being looked up.
  unable,    // The fault is this relay's.
};

// Decides when to probe the shards whose agents are lost, and what their silence means. It means
// death only if the relay ran, and heard from something else, the whole time that the probe was
// out. Time is passed in.
class Inquests {
 public:
  static constexpr Duration tick_interval = 5ms;

  enum class Finding { pending, alive, dead, unsure };

  struct Subject {
    bool nearby = false;  // Whether it is on this host.
    Duration deadline{};
    Duration round_trip{};
    Instant quiet_since;
  };

  struct Order {
    std::string shard;
    bool redial = false;  // Whether to give up any connection that there is.
  };

  // Opening it again changes nothing.
  void open(const std::string& shard, const Subject& subject);
  void close(const std::string& shard) { cases_.erase(shard); }
  bool empty() const { return cases_.empty(); }
  bool is_open(const std::string& shard) const { return cases_.contains(shard); }
  Finding finding(const std::string& shard) const { return cases_.at(shard).finding; }

  // Something answered at that time. What is on this host says nothing for the network.
  void witness(bool nearby, Instant at);
  void note(const std::string& shard, ProbeResult result, Instant now);
  // Call at every tick_interval unless empty(), having read the probes' sockets since `now`.
  std::vector<Order> tick(Instant now);
  // The shards whose findings have changed since the last call.
  std::vector<std::string> take_changed();

 private:
  struct Case {
    Subject subject;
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

  void judge(Entry& entry, Instant now);
  void hurry_a_witness(Instant now);
  void find(Entry& entry, Finding finding);
  const Hearing& hearing_for(const Case& one) const { return one.subject.nearby ? any_ : remote_; }

  std::map<std::string, Case> cases_;
  std::vector<std::string> changed_;
  Hearing any_;
  Hearing remote_;
  Instant ticked_at_;
};

}  // namespace precog::agent
