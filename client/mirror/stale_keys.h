#pragma once

#include <array>
#include <atomic>
#include <string_view>
#include <vector>

#include "common/time.h"

namespace precog::client {

// Which mirrored keys Redis may be behind on, as far as this process knows. Thread-safe.
class StaleKeys {
 public:
  explicit StaleKeys(std::size_t shards) : shards_(shards) {
    for (auto& missed_at : missed_at_) missed_at.store(Instant::min(), std::memory_order_relaxed);
  }

  bool may_be_stale(std::string_view key, std::size_t shard) const {
    return shards_[shard].all_stale ||
           missed_at_[bucket_of(key)].load() > shards_[shard].repaired_until.load();
  }

  // Redis may have missed a write of this key at `when`.
  void note_missed_write(std::string_view key, Instant when) {
    auto& latest = missed_at_[bucket_of(key)];
    for (Instant seen = latest; seen < when && !latest.compare_exchange_weak(seen, when);) {
    }
  }
  // Every write that the shard missed before `when` has been repaired.
  void note_repaired_until(std::size_t shard, Instant when) {
    shards_[shard].repaired_until = when;
  }
  // For a server that may have come back with older data.
  void set_all_stale(std::size_t shard, bool stale) { shards_[shard].all_stale = stale; }

 private:
  struct Shard {
    std::atomic<Instant> repaired_until{Instant::min()};
    std::atomic<bool> all_stale{false};
  };

  std::size_t bucket_of(std::string_view key) const {
    return std::hash<std::string_view>{}(key) % missed_at_.size();
  }

  std::vector<Shard> shards_;
  // Keys share buckets, to bound the memory. A collision costs only a read of the second store.
  std::array<std::atomic<Instant>, 16384> missed_at_;
};

}  // namespace precog::client
