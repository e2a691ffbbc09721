#include "agent/publish_throttle.h"

#include <atomic>
#include <cmath>
#include <tuple>
#include <utility>

#include "common/clock.h"

namespace precog::agent {
namespace {

constexpr auto lease = 1s;
// Samples come at least every 100 ms, so a lease is renewed with two thirds of it left.
constexpr Duration renew_after = 200ms;
constexpr Duration refresh_after = 1s;
// Shedding is a control loop, which converges only if clients get each new fraction promptly.
constexpr Duration fraction_update_after = 20ms;
constexpr double notable_fraction = 0.01;

auto settings_of(auto& verdict) {
  return std::tie(verdict.aliases, verdict.cluster, verdict.deadline, verdict.shadow);
}

}  // namespace

std::uint64_t next_epoch() {
  static std::atomic<std::uint64_t> latest;
  const std::uint64_t now = (clock_now() + wall_offset()).time_since_epoch() / 1us;
  return latest = std::max(latest + 1, now);
}

PublishThrottle::PublishThrottle(Verdict identity, std::uint64_t epoch)
    : last_{std::move(identity)} {
  last_.epoch = epoch;
}

const Verdict* PublishThrottle::consider(Instant now, const Verdict& verdict) {
  if (!std::exchange(must_send_, false) && !worth_sending(now - sent_at_, verdict)) return nullptr;
  Verdict identity = std::exchange(last_, verdict);
  last_.shard = std::move(identity.shard);
  settings_of(last_) = settings_of(identity);
  last_.epoch = identity.epoch;
  last_.sequence = identity.sequence + 1;
  last_.lease = verdict.state == State::cut ? lease : 0s;
  sent_at_ = now;
  return &last_;
}

void PublishThrottle::identify(const Verdict& identity) {
  must_send_ |= settings_of(last_) != settings_of(identity);
  settings_of(last_) = settings_of(identity);
}

bool PublishThrottle::worth_sending(Duration since_last, const Verdict& verdict) const {
  if (!same_headline(verdict, last_) || verdict.forecast != last_.forecast ||
      verdict.role != last_.role || verdict.replica != last_.replica ||
      verdict.data_lost != last_.data_lost || verdict.lineage != last_.lineage) {
    return true;
  }
  if (verdict.state != State::cut) {
    // A client adds the verdict's age to a replica's staleness, and lets its fitness lapse.
    if (verdict.replica && verdict.replica->fit) return since_last >= renew_after;
    return since_last >= refresh_after && verdict.evidence != last_.evidence;
  }
  const bool fraction_changed = std::abs(verdict.fraction - last_.fraction) >= notable_fraction ||
                                verdict.other_cuts != last_.other_cuts;
  return since_last >= (fraction_changed ? fraction_update_after : renew_after);
}

}  // namespace precog::agent
