#include "agent/announcer.h"

#include <cmath>
#include <utility>

namespace precog::agent {
namespace {

constexpr auto lease = 1s;
// Samples come at least every 100 ms, so a lease is renewed with two thirds of it left.
constexpr Duration renew_after = 200ms;
constexpr Duration refresh_after = 1s;
// Shedding is a control loop, and settles only if it is told often.
constexpr Duration steer_after = 20ms;
constexpr double notable_fraction = 0.01;

}  // namespace

const Verdict* Announcer::consider(Instant now, const Verdict& verdict) {
  if (last_.sequence > 0 && !worth_sending(now - sent_at_, verdict)) return nullptr;
  Verdict identity = std::exchange(last_, verdict);
  last_.shard = std::move(identity.shard);
  last_.aliases = std::move(identity.aliases);
  last_.cluster = std::move(identity.cluster);
  last_.deadline = identity.deadline;
  last_.shadow = identity.shadow;
  last_.epoch = identity.epoch;
  last_.sequence = identity.sequence + 1;
  last_.lease = verdict.state == State::cut ? lease : 0s;
  sent_at_ = now;
  return &last_;
}

bool Announcer::worth_sending(Duration since_last, const Verdict& verdict) const {
  if (!same_headline(verdict, last_) || verdict.forecast != last_.forecast ||
      verdict.role != last_.role || verdict.replica != last_.replica ||
      verdict.data_lost != last_.data_lost) {
    return true;
  }
  if (verdict.state != State::cut) {
    return since_last >= refresh_after && verdict.evidence != last_.evidence;
  }
  const bool steered = std::abs(verdict.fraction - last_.fraction) >= notable_fraction;
  return since_last >= (steered ? steer_after : renew_after);
}

}  // namespace precog::agent
