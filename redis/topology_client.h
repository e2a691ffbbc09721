#pragma once

#include "common/time.h"
#include "redis/blocking_connection.h"
#include "redis/topology_watcher.h"

namespace precog {

// Fetches the topology from one Cluster node or Sentinel. Every call gives up when the
// descriptor `stop` is readable, and throws std::runtime_error with a line that is fit for a log.
class TopologyClient {
 public:
  struct View {
    Topology topology;
    std::vector<Member> peers;  // Others that could be asked.
  };

  // `timeout` is for each round trip.
  TopologyClient(const TopologySource& source, const ConnectionSettings& settings, Duration timeout,
                 int stop);

  const ConnectionSettings& settings() const { return settings_; }
  View fetch();

  bool is_subscribed() const { return events_.has_value(); }
  // Whether a Sentinel announced a change before `deadline`, and before `wake` became readable. If
  // it floods its subscribers, the subscription is dropped.
  bool await_event(Instant deadline, int wake);

 private:
  View fetch_cluster();
  View fetch_sentinel();
  Reply receive(BlockingConnection& connection) const;

  const TopologySource& source_;
  ConnectionSettings settings_;
  Duration timeout_;
  int stop_;
  BlockingConnection connection_;
  std::optional<BlockingConnection> events_;
  Instant events_counted_since_;
  int event_count_ = 0;
};

}  // namespace precog
