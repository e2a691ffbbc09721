#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/store/server_registry.h"
#include "redis/topology_watcher.h"
#include "routing/promotion_tracker.h"

namespace precog::client {

// Keeps a registry's routing table in step with a Cluster or a Sentinel set, and with the
// promotions that the agent reports sooner. It has a thread of its own. Thread-safe.
class TopologyFollower {
 public:
  // `registry` must outlive this.
  TopologyFollower(const StoreOptions& options, ServerRegistry& registry);
  ~TopologyFollower();

  ServerRegistry& registry() const { return registry_; }
  void refresh_soon() { watcher_.refresh_soon(); }
  // Adds a server that a redirect names, until the next topology arrives.
  void add_redirect_target(const Endpoint& endpoint);

 private:
  using Lock = std::unique_lock<std::mutex>;

  template <typename Change>
  void wake_after(Change change);
  void run(const std::stop_token& stop);
  bool confirm_promotions(Lock& lock);
  void publish_table(const std::string& error);
  void confirm_primaries(bool is_topology_current, bool was_refreshed);

  ServerRegistry& registry_;
  const bool is_cluster_;
  const ConnectionSettings login_;  // For the servers that are discovered.

  std::mutex publish_mutex_;  // Guards the next two.
  std::vector<Group> published_groups_;
  std::vector<Endpoint> redirect_targets_;

  std::mutex mutex_;  // Guards the next five.
  routing::PromotionTracker promotions_;
  std::string error_;  // Why the topology could not be read.
  bool topology_changed_ = false;
  bool roles_changed_ = false;
  bool refreshed_ = false;
  std::condition_variable_any changed_;

  TopologyWatcher watcher_;
  std::jthread thread_;
};

}  // namespace precog::client
