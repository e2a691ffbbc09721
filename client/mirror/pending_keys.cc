#include "client/mirror/pending_keys.h"

#include <algorithm>

#include "client/mirror/repairer.h"
#include "common/clock.h"
#include "common/stoppable_sleep.h"

namespace precog::client {
namespace {

constexpr int listing_page_size = 4096;
// The lease is kept for this long after the last read. An idle process then stops asking.
constexpr Duration keep_lease_for = 5s;
// Readers stop waiting for a listing that has been awaited for this long.
constexpr Duration listing_patience = 250ms;
// The pause between listings while they fail, or are too slow to be of use.
constexpr Duration lagging_pause = 200ms;

void raise_to(std::atomic<Instant>& latest, Instant when) {
  for (Instant seen = latest; seen < when && !latest.compare_exchange_weak(seen, when);) {
  }
}

}  // namespace

PendingKeys::PendingKeys(const MirrorOptions& options) : options_{options} {
  for (auto& marked_at : marked_at_) marked_at.store(Instant::min(), std::memory_order_relaxed);
  thread_ = std::jthread{std::bind_front(&PendingKeys::run, this)};
}

PendingKeys::Answer PendingKeys::look_up(std::string_view key, Instant give_up) {
  const Instant needed = clock_now() - lease;
  if (!was_read_) was_read_ = true;  // Reading first keeps the cache line shared among readers.
  if (listed_at_.load() < needed && !is_lagging()) await_listing(needed, give_up);
  const Instant listed_at = listed_at_;
  if (bucket_of(key).load() >= listed_at) return Answer::pending;
  return listed_at < needed ? Answer::unknown : Answer::not_pending;
}

void PendingKeys::add(std::string_view key) { mark(key, clock_now()); }

void PendingKeys::mark(std::string_view key, Instant when) {
  raise_to(bucket_of(key), when);
  raise_to(latest_mark_, when);
}

std::atomic<Instant>& PendingKeys::bucket_of(std::string_view key) {
  return marked_at_[std::hash<std::string_view>{}(key) % marked_at_.size()];
}

void PendingKeys::await_listing(Instant needed, Instant give_up) {
  std::unique_lock lock{mutex_};
  const auto is_over = [&] { return listed_at_.load() >= needed || is_lagging(); };
  if (is_over()) return;
  if (!awaited_since_) awaited_since_ = clock_now();
  was_read_ = true;
  wanted_.notify_one();
  listed_.wait_until(lock, std::min(give_up, *awaited_since_ + listing_patience), is_over);
}

void PendingKeys::run(const std::stop_token& stop) {
  Instant read_at = clock_now();
  while (sleep_unless_stopped(stop, list(stop) - clock_now())) {
    if (was_read_.exchange(false)) read_at = clock_now();
    if (clock_now() - read_at < keep_lease_for || is_lagging()) continue;
    // An idle process still lists while keys are marked. A mark that outlived its repair would fail
    // the key's next read if the second store had gone away by then.
    std::unique_lock lock{mutex_};
    do {
      wanted_.wait_for(lock, stop, options_.resync_interval, [&] { return was_read_.load(); });
    } while (!was_read_ && latest_mark_.load() < listed_at_.load() && !stop.stop_requested());
  }
}

// Returns when to list again.
Instant PendingKeys::list(const std::stop_token& stop) {
  const Instant began = clock_now();
  int pages = 0;
  bool is_whole = false;
  try {
    is_whole = for_each_pending_page(*options_.store, listing_page_size, [&](const auto& keys) {
      for (const auto& key : keys) mark(key, began);
      ++pages;
      return !stop.stop_requested();
    });
  } catch (const std::exception&) {
    is_whole = false;
  }
  // A long backlog must not keep the second store busy for more than half of the time.
  const Duration took = clock_now() - began;
  const Duration period = std::max(lease / 2, pages > 1 ? 2 * took : took);

  const std::lock_guard lock{mutex_};
  if (is_whole) listed_at_ = began;
  // One slow listing may be chance, as when it had to connect.
  slow_listings_ = is_whole && period <= lease ? 0 : std::min(is_whole ? slow_listings_ + 1 : 2, 2);
  awaited_since_.reset();
  listed_.notify_all();
  return began + period + (is_lagging() ? lagging_pause : Duration{});
}

}  // namespace precog::client
