#pragma once

#include "client/mirror/repairer.h"

namespace precog::client {

// Notices that one shard's server has restarted or been replaced, and then repairs all of its
// mirrored keys, because a snapshot or a promoted replica may lack writes that are no longer
// pending. The run id seen at the last check is stored in Redis, so a different one shows a change.
class RestartChecker {
 public:
  RestartChecker(std::size_t shard, const VersionedCopy& copy, StaleKeys& stale, Repairer& repairer)
      : shard_{shard}, copy_{copy}, stale_{stale}, repairer_{repairer} {}

  // A scan that is unfinished after `time_slice` goes on at the next call. Throws what the second
  // store throws.
  void check(Duration time_slice);

 private:
  Result ask(std::initializer_list<std::string_view> command, Scope scope = Scope::reads) const;
  bool repair_next_page();

  const std::size_t shard_;
  const VersionedCopy& copy_;
  StaleKeys& stale_;
  Repairer& repairer_;
  std::string cursor_ = "0";
  std::string scanned_run_;  // The run id that the cursor belongs to.
  std::string checked_run_;  // The last one that was known to lack nothing.
};

}  // namespace precog::client
