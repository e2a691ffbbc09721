#pragma once

#include <precog/v1/verdicts.pb.h>
#include <precog/verdict.h>

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "common/time.h"

namespace precog::agent {

// The latest verdict of each shard, ready to send.
class VerdictCache {
 public:
  struct Entry {
    v1::Verdict verdict;
    Instant posted_at;
    // For health checks. False only if all reads are cut, because a load balancer can only take a
    // whole server out.
    bool serving = true;
  };

  // Each returns the names that may now mean something else: the shard's own, then its aliases,
  // present and former.
  std::vector<std::string> post(const Verdict& verdict, Instant now);
  std::vector<std::string> remove(const std::string& shard);

  // By a shard's name or else an alias, which means the last shard to take it up. Null if unknown.
  const Entry* find(const std::string& name) const;
  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  void drop_alias(const std::string& alias, const Entry& holder);

  std::map<std::string, Entry> entries_;
  std::unordered_map<std::string, std::vector<const Entry*>> holders_by_alias_;
};

// The updates that one subscriber has yet to be sent. However slowly it reads, this holds no more
// names than it asked for, or than about twice the number in the cache.
class PendingUpdates {
 public:
  PendingUpdates(const v1::SubscribeRequest& request, const VerdictCache& cache);

  // Takes what VerdictCache::post or VerdictCache::remove returned.
  void note(const std::vector<std::string>& names);
  bool empty() const { return unsent_.empty() && !needs_snapshot_; }
  v1::Update take(Instant now);

  std::chrono::milliseconds heartbeat() const { return heartbeat_; }

 private:
  const VerdictCache& cache_;
  std::unordered_set<std::string> wanted_;  // Empty means all.
  std::chrono::milliseconds heartbeat_;
  std::set<std::string> unsent_;
  bool needs_snapshot_ = true;
};

}  // namespace precog::agent
