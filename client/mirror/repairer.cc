#include "client/mirror/repairer.h"

#include "common/clock.h"
#include "common/stoppable_sleep.h"

namespace precog::client {

routing::TimeBudget background_budget() {
  const auto now = clock_now();
  return {now, now + 1s};
}

void Repairer::repair_pending() {
  const auto began = clock_now();
  std::vector<bool> failed(copy_.shard_count());
  for (std::string from;;) {
    const auto keys = options_.store->pending(from, repair_page_size, background_budget().ends);
    // All are marked first, so that this process's readers avoid them before their turn comes.
    for (const auto& key : keys) stale_.note_missed_write(key, began);
    for (const auto& key : keys) {
      const std::size_t shard = copy_.shard_of(key);
      if (copy_.covers(key) && !failed[shard] && !repair(key)) failed[shard] = true;
    }
    if (std::ssize(keys) < repair_page_size) break;
    from = keys.back() + '\0';
    if (!pause()) return;
  }
  for (std::size_t shard = 0; shard < failed.size(); ++shard) {
    if (!failed[shard]) stale_.note_repaired_until(shard, began);
  }
}

bool Repairer::repair(std::string_view key) {
  const auto next_key_at = clock_now() + Duration{1s} / options_.resync_keys_per_second;
  const auto record = options_.store->get(key, background_budget().ends);
  if (!copy_.write(key, record, background_budget()).answered()) return false;
  // A second store that takes no writes, as on a full disk, leaves the key pending. The keys after
  // it must still be repaired, so that failure is ignored.
  copy_.clear_pending(key, record.version, background_budget().ends);
  return sleep_unless_stopped(stop_, next_key_at - clock_now());
}

bool Repairer::pause() const { return sleep_unless_stopped(stop_, 1ms); }

}  // namespace precog::client
