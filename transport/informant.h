#pragma once

#include "transport/blocking_connection.h"
#include "transport/topology_watcher.h"

namespace precog {

// One Cluster node or Sentinel that is asked for the topology. Every call gives up when the
// descriptor `stop` is readable, and throws std::runtime_error with a line that is fit for a log.
class Informant {
 public:
  using Clock = BlockingConnection::Clock;

  struct View {
    Topology topology;
    std::vector<Member> peers;  // Others that could be asked.
  };

  // `patience` is for each round trip.
  Informant(const TopologySource& source, const ConnectionSettings& settings,
            Clock::duration patience, int stop);

  const ConnectionSettings& settings() const { return settings_; }
  View ask();

  bool sends_news() const { return news_.has_value(); }
  // Whether a Sentinel announced a change before `deadline`, and before `wake` became readable. One
  // that floods its subscribers is no longer listened to.
  bool await_news(Clock::time_point deadline, int wake);

 private:
  View ask_cluster();
  View ask_sentinel();
  Reply receive(BlockingConnection& connection) const;

  const TopologySource& source_;
  ConnectionSettings settings_;
  Clock::duration patience_;
  int stop_;
  BlockingConnection connection_;
  std::optional<BlockingConnection> news_;
  Clock::time_point news_counted_since_;
  int news_count_ = 0;
};

}  // namespace precog
