#include "models/data_loss.h"

#include <format>

namespace precog::models {
namespace {

constexpr double lost_below = 0.5;
constexpr double restored_at = 0.9;
constexpr Duration loss_remembered_for = 5min;

}  // namespace

void DataLoss::observe(Instant now, const Info& info) {
  if (info.is(Field::loading) || info.is(Field::syncing) || !info[Field::keys]) return;
  const double keys = info.or_zero(Field::keys);
  const bool replaced =
      info.changed(Field::run_id, settled_) ||
      (info.is(Field::is_replica) && info.changed(Field::replication_id, settled_));
  if (replaced && keys < lost_below * settled_.or_zero(Field::keys)) {
    keys_before_ = settled_.or_zero(Field::keys);
    lost_at_ = now;
    // A lone server without persistence is a cache, and meant to restart empty.
    const bool replicated = info.is(Field::is_replica) || settled_.is(Field::replicas);
    finding_ = Verdict{.state = replicated ? State::warn : State::ok,
                       .cause = "restarted_empty",
                       .evidence = std::format("it came back with {:.0f} of its {:.0f} keys, so a "
                                               "missing key is no evidence",
                                               keys, keys_before_)};
  }
  if (keys >= restored_at * keys_before_) finding_.reset();
  settled_ = info;
}

void DataLoss::advance(Instant now) {
  if (now - lost_at_ >= loss_remembered_for) finding_.reset();
}

}  // namespace precog::models
