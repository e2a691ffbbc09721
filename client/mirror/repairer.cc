#include "client/mirror/repairer.h"

#include "common/clock.h"
#include "common/stoppable_sleep.h"

namespace precog::client {

routing::TimeBudget background_budget() {
  const auto now = clock_now();
  return {now, now + 1s};
}

bool for_each_pending_page(SecondStore& store, int page_size,
                           const std::function<bool(const std::vector<std::string>&)>& visit) {
  for (std::string from;;) {
    const auto keys = store.pending(from, page_size, background_budget().ends);
    if (!visit(keys)) return false;
    if (std::ssize(keys) < page_size) return true;
    from = keys.back() + '\0';
  }
}

void Repairer::repair_pending() {
  std::vector<bool> failed(copy_.shard_count());
  for_each_pending_page(*options_.store, repair_page_size, [&](const auto& keys) {
    for (const auto& key : keys) {
      const std::size_t shard = copy_.shard_of(key);
      if (copy_.covers(key) && !failed[shard] && !repair(key)) failed[shard] = true;
    }
    return pause();
  });
}

bool Repairer::verify(std::string_view key) {
  using Status = Result::Status;
  const Instant began = clock_now();
  // The version may be as old as the copy, and would then let a late write in.
  if (!copy_.forget_version(key, background_budget()).answered()) return false;
  const Result copy = copy_.read(key, background_budget());
  if (copy.reason != Reason::none) return false;
  if (copy.status == Status::no_such_key) return !stop_.stop_requested();

  const auto record = options_.store->get(key, background_budget().ends);
  if (record.version != 0 && (copy.status != Status::ok || record.value != copy.reply.text)) {
    const Result last = copy_.write(key, record, background_budget()).answered()
                            ? copy_.forget_version(key, background_budget())
                            : copy_.remove(key, background_budget());
    if (!last.answered()) return false;
  }
  return keep_to_rate(began);
}

bool Repairer::pause() const { return sleep_unless_stopped(stop_, 1ms); }

bool Repairer::repair(std::string_view key) {
  const Instant began = clock_now();
  const auto record = options_.store->get(key, background_budget().ends);
  if (!copy_.write(key, record, background_budget()).answered()) return false;
  // A second store that takes no writes, as on a full disk, leaves the key pending. The keys after
  // it must still be repaired, so that failure is ignored.
  copy_.clear_pending(key, record.version, background_budget().ends);
  return keep_to_rate(began);
}

bool Repairer::keep_to_rate(Instant key_began) const {
  const Instant next_key_at = key_began + Duration{1s} / options_.resync_keys_per_second;
  return sleep_unless_stopped(stop_, next_key_at - clock_now());
}

}  // namespace precog::client
