#include "models/data_loss_detector.h"

#include <algorithm>
#include <format>

namespace precog::models {
namespace {

// Shares of the number of keys before the restart.
constexpr double lost_below = 0.5;
constexpr double restored_at = 0.9;
constexpr Duration loss_reported_for = 5min;

}  // namespace

void DataLossDetector::observe(Instant now, const Info& info) {
  if (info.is(InfoField::loading) || info.is(InfoField::syncing) || !info[InfoField::keys]) return;
  const double keys = info.or_zero(InfoField::keys);
  const bool replaced =
      info.changed(InfoField::run_id, last_stable_) ||
      (info.is(InfoField::is_replica) && info.changed(InfoField::replication_id, last_stable_));
  if (replaced && keys < lost_below * last_stable_.or_zero(InfoField::keys)) {
    // A second loss adds to one that is still reported, and does not replace it.
    keys_before_ = std::max(assessment_ ? keys_before_ : 0, last_stable_.or_zero(InfoField::keys));
    lost_at_ = now;
    // A server with no replication that restarts empty is taken for a cache, so it gets no warning.
    const bool replicated = info.is(InfoField::is_replica) ||
                            last_stable_.is(InfoField::replicas) ||
                            (assessment_ && assessment_->state == State::warn);
    assessment_ =
        Verdict{.state = replicated ? State::warn : State::ok,
                .cause = "restarted_empty",
                .evidence = std::format("it came back with {:.0f} of its {:.0f} keys, so a "
                                        "missing key is no evidence",
                                        keys, keys_before_)};
  }
  if (keys >= restored_at * keys_before_) assessment_.reset();
  last_stable_ = info;
}

void DataLossDetector::advance(Instant now) {
  if (now - lost_at_ >= loss_reported_for) assessment_.reset();
}

}  // namespace precog::models
