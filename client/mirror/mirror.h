#pragma once

#include <precog/store_types.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/store/node.h"
#include "client/store/router.h"
#include "common/time.h"

namespace precog::client {

// Keeps Redis's copy of the mirrored keys in step with the second store, which is the authority. A
// write commits there, marked pending, then goes to Redis under a version check, then is settled. A
// thread of this class finishes the writes that any process left pending. Thread-safe.
class Mirror {
 public:
  using Record = SecondStore::Record;

  Mirror(MirrorOptions options, const Router& router);
  ~Mirror();

  bool covers(std::string_view key) const;
  // Whether this process has reason to think that Redis is behind on the key.
  bool doubts(std::string_view key) const;

  // No value means delete.
  Result write(std::string_view key, std::optional<std::string_view> value,
               const routing::TimeBudget& budget);
  // Throws what the second store throws.
  Record read(std::string_view key, Instant deadline) const;
  // Leaves Redis with this record or a newer one. A key that has no record is left alone.
  Result apply(std::string_view key, const Record& record, const routing::TimeBudget& budget) const;

 private:
  struct Shard {
    // Keys missed before this time have all been repaired.
    std::atomic<Instant> repaired_until{Instant::min()};
    // Whether all of its keys are in doubt, because the server may have gone back in time.
    std::atomic<bool> auditing{false};
    std::string audit_cursor = "0";
    std::string audited_run;  // The run that the cursor belongs to.
    std::string checked_run;  // The last that was known to lack nothing.
  };

  std::size_t index_of(std::string_view key) const;
  std::size_t bucket_of(std::string_view key) const;
  void note_miss(std::string_view key, Instant when);

  void run();
  void resync_pending();
  void audit(const Route& route, Shard& shard);
  bool audit_page(const Route& route, Shard& shard);
  bool repair(std::string_view key);
  std::string settle(std::string_view key, std::int64_t version, Instant deadline) const;
  bool rest(Duration duration);

  const MirrorOptions options_;
  const Router& router_;
  std::vector<Shard> shards_;
  // When a key in each bucket was last missed. A collision costs only a read of the second store.
  std::array<std::atomic<Instant>, 16384> missed_at_;

  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace precog::client
