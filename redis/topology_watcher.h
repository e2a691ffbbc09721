#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "redis/connection.h"
#include "redis/topology.h"

namespace precog {

struct TopologySource {
  enum class Kind { cluster, sentinel };

  Kind kind = Kind::cluster;
  // Cluster nodes, or Sentinels. Others found through a seed are asked with that seed's login.
  // A Sentinel's servers are never asked, so their password may differ.
  std::vector<ConnectionSettings> seeds;
  std::string set;  // The one Sentinel set to follow; empty for all.
  // The time between routine refreshes, with jitter of 50% either way.
  std::chrono::milliseconds period{5000};
  // Ask a different Cluster node each time, so that many processes do not load their seed.
  // Otherwise the seeds are preferred, in order.
  bool spread = false;
};

// Follows a Cluster or Sentinels from a thread of its own, on which it calls the listeners. They
// must not throw. The destructor is prompt, and no listener is called after it.
class TopologyWatcher {
 public:
  // Called at first, on each change, and on recovery from an error.
  using Listener = std::function<void(const Topology&)>;
  // Called when no server answered, once for each reason. The last topology stands.
  using ErrorListener = std::function<void(const std::string&)>;
  // Called after each refresh that was answered, even if nothing has changed. It may be empty.
  using RefreshListener = std::function<void()>;

  // Throws std::invalid_argument if there is no seed.
  TopologyWatcher(TopologySource source, Listener on_change, ErrorListener on_error,
                  RefreshListener on_refresh = {});
  ~TopologyWatcher();

  // From any thread, as often as needed. The first call is acted on at once; while the answers
  // show no change, later ones are spaced out, to about a second.
  void refresh_soon();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog
