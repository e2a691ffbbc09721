#pragma once

#include <precog/store_types.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/time.h"

namespace precog::client {

// Tells readers which keys Redis may have missed a write of, whichever process made it.
//
// A thread lists the second store's pending keys, and each listing is good for `lease` from its
// start. A writer that Redis failed waits for longer than that before it acknowledges. By then
// every reader has either seen the key in a listing, or knows that its listing is too old.
// Thread-safe.
class PendingKeys {
 public:
  // Every process must agree on these, so they are no option. The difference allows for clocks
  // that run at different rates.
  static constexpr Duration lease = 50ms;
  static constexpr Duration writer_delay = 51ms;

  enum class Answer : std::uint8_t { not_pending, pending, unknown };

  // `options` must outlive this.
  explicit PendingKeys(const MirrorOptions& options);

  // Call it before reading Redis. If the lease has lapsed, it may wait until `give_up` for another.
  Answer look_up(std::string_view key, Instant give_up);
  // For a write of this process's own, which its readers must know of at once.
  void add(std::string_view key);

 private:
  void mark(std::string_view key, Instant when);
  std::atomic<Instant>& bucket_of(std::string_view key);
  void await_listing(Instant needed, Instant give_up);
  void run(const std::stop_token& stop);
  Instant list(const std::stop_token& stop);
  bool is_lagging() const { return slow_listings_ > 1; }

  const MirrorOptions& options_;
  // When each key was last known to be pending. Keys share buckets, to bound the memory: a
  // collision costs only a read of the second store.
  std::array<std::atomic<Instant>, 16384> marked_at_;
  std::atomic<Instant> latest_mark_{Instant::min()};
  std::atomic<Instant> listed_at_{Instant{}};  // The start of the last whole listing.
  std::atomic<bool> was_read_{true};           // Since the thread last looked.
  std::atomic<int> slow_listings_{0};          // In a row, and too slow to keep the lease.

  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::condition_variable listed_;
  std::optional<Instant> awaited_since_;
  std::jthread thread_;
};

}  // namespace precog::client
