#include "models/replication_monitor.h"

#include <algorithm>
#include <bit>
#include <format>
#include <utility>

#include "proto/replica_fitness.h"

namespace precog::models {
namespace {

constexpr std::size_t most_pending_offsets = 64;
constexpr Duration full_sync_half_life = 5min;

// The bound must hold until the next tick replaces it. It is rounded coarsely, so that the verdict
// need not be sent again for every small change.
std::chrono::milliseconds staleness_bound(Duration staleness) {
  constexpr auto step = 500ms;
  const Duration at_next_tick = std::max(staleness, 0us) + 2 * tick_interval;
  return step * std::bit_ceil(static_cast<std::uint64_t>(at_next_tick / step + 1));
}

}  // namespace

void ReplicationMonitor::observe(Instant now, const Info& info, const Info& earlier) {
  if (info.is(InfoField::is_replica)) {
    observe_as_replica(now, info, earlier);
  } else {
    observe_as_primary(now, info, earlier);
  }
}

void ReplicationMonitor::observe_primary(Instant at, std::int64_t offset) {
  if (pending_offsets_.size() == most_pending_offsets) pending_offsets_.pop_front();
  pending_offsets_.push_back({at, offset});
  primary_seen_at_ = at;
}

void ReplicationMonitor::advance(Instant now) {
  if (!replica_) return;
  replica_ = Replica{};
  assessment_.reset();
  if (!followed_at_) return;
  const Duration staleness = now - *followed_at_;
  const Duration lag =
      pending_offsets_.empty() ? 0s : pending_offsets_.back().at - pending_offsets_.front().at;
  replica_->fit = is_fit_replica(staleness, lag);
  if (caught_up_at_) replica_->staleness = staleness_bound(now - *caught_up_at_);
  if (!replica_->fit) {
    assessment_ =
        warning("replica_stale", std::format("the replica may lack the writes of the last {}",
                                             describe(std::max(staleness, lag))));
  }
}

bool ReplicationMonitor::primary_is_watched(Instant now) const {
  return primary_seen_at_ && now - *primary_seen_at_ < max_replica_staleness;
}

void ReplicationMonitor::observe_as_primary(Instant now, const Info& info, const Info& earlier) {
  assessment_.reset();
  replica_.reset();
  caught_up_at_.reset();
  followed_at_.reset();
  pending_offsets_.clear();
  recent_full_syncs_ *= decay(now - std::exchange(observed_at_, now), full_sync_half_life);
  recent_full_syncs_ += info.rise(InfoField::full_syncs, earlier);
  // Allow one full sync for each replica, and one more that may be a coincidence.
  if (recent_full_syncs_ > std::max(info.or_zero(InfoField::replicas), 1.0) + 1) {
    assessment_ = warning("resync_loop", std::format("replicas needed {:.0f} full syncs in minutes",
                                                     recent_full_syncs_));
  }
}

void ReplicationMonitor::observe_as_replica(Instant now, const Info& info, const Info& earlier) {
  const auto offset = info[InfoField::replication_offset];
  if (info.changed(InfoField::replication_id, earlier)) {
    pending_offsets_.clear();
    caught_up_at_.reset();
  }
  if (info.is(InfoField::syncing) || info.is(InfoField::loading)) {
    caught_up_at_.reset();
    followed_at_.reset();
  } else if (info.is(InfoField::link_up)) {
    if (!followed_at_) {
      followed_at_ =
          now - from_seconds(std::clamp(info.or_zero(InfoField::link_idle_seconds), 0.0, 1e6));
    } else if (!primary_is_watched(now) && info.changed(InfoField::replication_offset, earlier)) {
      followed_at_ = now;
      caught_up_at_.reset();
      pending_offsets_.clear();
    }
    for (; !pending_offsets_.empty() && pending_offsets_.front().offset <= offset;
         pending_offsets_.pop_front()) {
      caught_up_at_ = pending_offsets_.front().at;
      followed_at_ = std::max(followed_at_, caught_up_at_);
    }
  }
  replica_ = Replica{};
  advance(now);
}

}  // namespace precog::models
