#include "models/replication.h"

#include <algorithm>
#include <bit>
#include <format>
#include <utility>

#include "proto/replica_fitness.h"

namespace precog::models {
namespace {

constexpr std::size_t most_marks = 64;
constexpr Duration full_sync_half_life = 5min;

// Coarse, so that a verdict need not be sent again for every change.
std::chrono::milliseconds rounded_up(Duration staleness) {
  constexpr auto step = 500ms;
  return step * std::bit_ceil(static_cast<std::uint64_t>(staleness / step + 1));
}

}  // namespace

void Replication::observe(Instant now, const Info& info, const Info& earlier) {
  finding_.reset();
  if (info.is(Field::is_replica)) {
    observe_as_replica(now, info, earlier);
  } else {
    observe_as_primary(now, info, earlier);
  }
}

void Replication::observe_primary(Instant now, std::int64_t offset) {
  if (unreached_.size() == most_marks) unreached_.pop_front();
  unreached_.push_back({now, offset});
  primary_seen_at_ = now;
}

void Replication::observe_as_primary(Instant now, const Info& info, const Info& earlier) {
  replica_.reset();
  in_step_at_.reset();
  unreached_.clear();
  recent_full_syncs_ *= decay(now - std::exchange(observed_at_, now), full_sync_half_life);
  recent_full_syncs_ += info.rise(Field::full_syncs, earlier);
  // Each replica is due one, and a second may be chance.
  if (recent_full_syncs_ > std::max(info.or_zero(Field::replicas), 1.0) + 1) {
    finding_ = warning("resync_loop", std::format("replicas needed {:.0f} full syncs in minutes",
                                                  recent_full_syncs_));
  }
}

void Replication::observe_as_replica(Instant now, const Info& info, const Info& earlier) {
  const auto offset = info[Field::replication_offset];
  if (info.changed(Field::replication_id, earlier)) unreached_.clear();
  if (info.is(Field::syncing) || info.is(Field::loading)) {
    in_step_at_.reset();
  } else if (info.is(Field::link_up)) {
    const bool primary_in_sight =
        primary_seen_at_ && now - *primary_seen_at_ < max_replica_staleness;
    if (!in_step_at_) {
      in_step_at_ =
          now - from_seconds(std::clamp(info.or_zero(Field::link_idle_seconds), 0.0, 1e6));
    } else if (!primary_in_sight && info.changed(Field::replication_offset, earlier)) {
      in_step_at_ = now;
    }
    for (; !unreached_.empty() && unreached_.front().offset <= offset; unreached_.pop_front()) {
      in_step_at_ = std::max(*in_step_at_, unreached_.front().at);
    }
  }

  replica_ = Replica{};
  if (!in_step_at_) return;
  const Duration staleness = now - *in_step_at_;
  const Duration lag = unreached_.empty() ? 0s : unreached_.back().at - unreached_.front().at;
  replica_ = {is_fit_replica(staleness, lag), rounded_up(staleness)};
  if (!replica_->fit) {
    finding_ =
        warning("replica_stale",
                std::format("the replica may lack the writes of the last {}", describe(staleness)));
  }
}

}  // namespace precog::models
