#pragma once

#include <precog/store_types.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "redis/topology_watcher.h"
#include "routing/promotion_tracker.h"

namespace precog::client {

class Fleet;

// Keeps a Fleet in step with its Cluster or Sentinel set, from a thread of its own. Thread-safe.
class Discovery {
 public:
  Discovery(Fleet& fleet, const TopologySource& source);
  ~Discovery();

  void note(const std::string& node, const Verdict& verdict);
  void refresh_soon() { watcher_.refresh_soon(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void run();
  bool settle_claims(Lock& lock);

  Fleet& fleet_;
  const bool asks_claimants_;

  std::mutex mutex_;  // Guards the next five.
  routing::PromotionTracker promotions_;
  std::string error_;
  bool has_news_ = false;
  bool has_verdicts_ = false;
  bool stopping_ = false;
  std::condition_variable woken_;

  TopologyWatcher watcher_;
  std::thread thread_;
};

}  // namespace precog::client
