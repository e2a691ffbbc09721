#include "models/forecaster.h"

#include <algorithm>
#include <format>

namespace precog::models {
namespace {

// Pools and caches often climb fast and then stop by design, so a cut also needs the level to be
// near the limit: within these shares, for a lasting climb and for a sudden one, or within a burst.
constexpr double near_after_climb = 0.9;
constexpr double near_after_surge = 0.95;
constexpr Duration cut_lead = 1s;
// Bursts are cut once they will probably reach the limit soon, or may well do so at once.
constexpr Duration soon = 1200ms;
constexpr double probably = 0.7;
constexpr Duration at_once = 300ms;
constexpr double may_well = 0.2;
// Fewer rising readings may be the edges of one instant jump.
constexpr int rises_in_a_burst = 3;

constexpr double release_share = 0.1;
constexpr double renewal_share = 0.005;
// Obedient clients and a natural plateau look alike. After this, growth is given another try.
constexpr Duration cut_hold = 30s;
constexpr Duration warning_hold = 3s;

}  // namespace

void Forecaster::observe(Instant now, std::optional<Usage> usage) {
  if (!usage) {
    if (measured_) *this = Forecaster{*resource_};
    return;
  }
  measured_ = true;
  for (Horizon& horizon : horizons_) horizon.observe(now, *usage);
  bursts_.observe(now, *usage);

  rises_in_a_row_ =
      usage->level > last_level_ ? std::min(rises_in_a_row_ + 1, rises_in_a_burst) : 0;
  last_level_ = usage->level;
  const bool full = usage->level >= usage->limit;
  const bool refusing = full && resource_->at_limit == Resource::AtLimit::refuses;
  const auto last_moment = resource_->scopes.empty() ? std::nullopt : imminent(now, *usage);
  update_latch(now, *usage, refusing || last_moment);

  if (refusing) {
    finding_ = cut(resource_->scopes, resource_->cause, evidence(*usage, {}));
  } else if (latch_ && now < latch_->cuts_until) {
    const Forecast held = last_moment.value_or(Forecast{.time_left = cut_lead, .spread = cut_lead});
    finding_ = ahead(cut(resource_->scopes, resource_->cause, evidence(*usage, last_moment)),
                     held.time_left, held.spread);
    warns_until_ = {};
  } else if (full && resource_->at_limit == Resource::AtLimit::warns) {
    finding_ = warning(resource_->cause, evidence(*usage, {}));
    warns_until_ = now + warning_hold;
  } else if (const auto forecast = nearest_forecast(now, *usage)) {
    finding_ = ahead(warning(resource_->cause, evidence(*usage, forecast)), forecast->time_left,
                     forecast->spread);
    warns_until_ = now + warning_hold;
  } else if (now >= warns_until_ || (finding_ && finding_->state == State::cut)) {
    finding_.reset();
  }
}

std::optional<Forecast> Forecaster::nearest_forecast(Instant now, Usage usage) const {
  if (usage.level < resource_->least_share * usage.limit) return std::nullopt;
  // A standing warning looks farther, so that a fault at the edge of sight does not flap.
  const int spans_ahead = resource_->spans_ahead * (finding_ ? 3 : 2) / 2;
  for (const Horizon& horizon : horizons_) {
    const auto forecast = horizon.forecast(now, usage);
    if (forecast && forecast->time_left <= spans_ahead * horizon.span()) return forecast;
  }
  return std::nullopt;
}

std::optional<Forecast> Forecaster::imminent(Instant now, Usage usage) const {
  const Horizon& shortest = horizons_.front();
  const double share = usage.level / usage.limit;
  if (const auto climb = shortest.forecast(now, usage)) {
    if (bursts_.explain_climb(now)) {
      const bool near = share >= near_after_climb || usage.level + bursts_.largest() >= usage.limit;
      const bool due = near && (bursts_.chance_of_limit(now, usage, soon) >= probably ||
                                bursts_.chance_of_limit(now, usage, at_once) >= may_well);
      return due ? climb : std::nullopt;
    }
    if (share >= near_after_climb && climb->time_left <= cut_lead) return climb;
  }
  if (share < near_after_surge || rises_in_a_row_ < rises_in_a_burst) return std::nullopt;
  const auto surge = shortest.extrapolate(usage);
  return surge && surge->time_left <= cut_lead ? surge : std::nullopt;
}

void Forecaster::update_latch(Instant now, Usage usage, bool triggered) {
  // In shares, so that raising the limit releases it too.
  const double share = usage.level / usage.limit;
  if (latch_ && share < latch_->released_below) {
    // The climb is over, but the horizons would go on seeing it for a while.
    *this = Forecaster{*resource_};
    return;
  }
  if (latch_ && now >= latch_->cuts_until && share < near_after_climb) latch_.reset();
  if (triggered && !latch_) latch_ = Latch{.released_below = std::min(share, 1.0) - release_share};
  if (latch_ && (triggered || share > latch_->renewed_above)) {
    latch_->renewed_above = share + renewal_share;
    latch_->cuts_until = now + cut_hold;
  }
}

std::string Forecaster::evidence(Usage usage, const std::optional<Forecast>& forecast) const {
  const auto print = resource_->print;
  auto text =
      std::format("{}: {} of {}", resource_->subject, print(usage.level), print(usage.limit));
  if (forecast) {
    text += std::format(", which at this rate is reached in {}", describe(forecast->time_left));
  }
  return text;
}

}  // namespace precog::models
