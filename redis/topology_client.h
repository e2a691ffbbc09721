#pragma once

#include "common/time.h"
#include "redis/blocking_connection.h"
#include "redis/topology_watcher.h"

namespace precog {

// One Cluster node or Sentinel that is asked for the topology. Every call gives up when the
// descriptor `stop` is readable, and throws std::runtime_error with a line that is fit for a log.
class TopologyClient {
 public:
  struct View {
    Topology topology;
    std::vector<Member> peers;  // Others that could be asked.
  };

  // `patience` is for each round trip.
  TopologyClient(const TopologySource& source, const ConnectionSettings& settings,
                 Duration patience, int stop);

  const ConnectionSettings& settings() const { return settings_; }
  View ask();

  bool sends_news() const { return news_.has_value(); }
  // Whether a Sentinel announced a change before `deadline`, and before `wake` became readable. One
  // that floods its subscribers is no longer listened to.
  bool await_news(Instant deadline, int wake);

 private:
  View ask_cluster();
  View ask_sentinel();
  Reply receive(BlockingConnection& connection) const;

  const TopologySource& source_;
  ConnectionSettings settings_;
  Duration patience_;
  int stop_;
  BlockingConnection connection_;
  std::optional<BlockingConnection> news_;
  Instant news_counted_since_;
  int news_count_ = 0;
};

}  // namespace precog
