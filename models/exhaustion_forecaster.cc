#include "models/exhaustion_forecaster.h"

#include <algorithm>
#include <format>

namespace precog::models {
namespace {

// Pools and caches often grow fast and then stop by design, so a cut also needs the level to be
// near the limit. Near means the first share for sustained growth and the second for a sudden
// surge, or else within one burst of the limit.
constexpr double near_after_climb = 0.9;
constexpr double near_after_surge = 0.95;
constexpr Duration cut_lead = 1s;
// Bursty growth is cut when it is likely to reach the limit soon, or has a smaller chance of
// reaching it at once.
constexpr Duration soon_within = 1200ms;
constexpr double soon_probability = 0.7;
constexpr Duration at_once_within = 300ms;
constexpr double at_once_probability = 0.2;
// A surge needs this many rising readings in a row. Fewer may be the edges of a single jump.
constexpr int rises_in_a_surge = 3;

// A cut is released when the level falls by the first share of the limit, and renewed each time it
// rises by the second.
constexpr double release_share = 0.1;
constexpr double renewal_share = 0.005;
// A level that is flat because clients obey the cut looks the same as one that stopped by itself,
// so after this long the cut is lifted to find out.
constexpr Duration cut_hold = 30s;
constexpr Duration warning_hold = 3s;
// Once warned of, a resource counts as nearly full down to this share, so that noise cannot make
// the warning flap.
constexpr double nearly_full_until = 0.85;

}  // namespace

void ExhaustionForecaster::observe(Instant now, std::optional<ResourceUsage> usage) {
  if (!usage) {
    if (measured_) reset();
    return;
  }
  for (GrowthTracker& tracker : trackers_) tracker.observe(now, *usage);
  bursts_.observe(now, *usage);

  rises_in_a_row_ =
      usage->level > last_level_ ? std::min(rises_in_a_row_ + 1, rises_in_a_surge) : 0;
  last_level_ = usage->level;
  const bool full = usage->level >= usage->limit;
  const bool warns_at_limit = full && resource_->at_limit == Resource::AtLimit::warns;
  const bool refusing = full && resource_->at_limit == Resource::AtLimit::refuses;
  const auto imminent_fault = resource_->scopes.empty() ? std::nullopt : imminent(now, *usage);
  update_latch(now, *usage, refusing || imminent_fault);
  update_nearly_full(now, *usage);
  measured_ = true;

  if (refusing) {
    assessment_ = cut(resource_->scopes, resource_->cause, evidence(*usage, {}));
  } else if (latch_ && now < latch_->cuts_until) {
    const Forecast held =
        imminent_fault.value_or(Forecast{.time_left = cut_lead, .spread = cut_lead});
    assessment_ =
        as_forecast(cut(resource_->scopes, resource_->cause, evidence(*usage, imminent_fault)),
                    held.time_left, held.spread);
    warns_until_ = {};
  } else if (const auto forecast = warns_at_limit ? std::nullopt : nearest_forecast(now, *usage)) {
    assessment_ = as_forecast(warning(resource_->cause, evidence(*usage, forecast)),
                              forecast->time_left, forecast->spread);
    warns_until_ = now + warning_hold;
  } else if (warns_at_limit || stays_nearly_full(now)) {
    assessment_ = warning(resource_->cause, evidence(*usage, {}));
    warns_until_ = now + warning_hold;
  } else if (now >= warns_until_ || (assessment_ && assessment_->state == State::cut)) {
    assessment_.reset();
  }
}

std::optional<Forecast> ExhaustionForecaster::nearest_forecast(Instant now,
                                                               ResourceUsage usage) const {
  if (usage.level < resource_->least_share * usage.limit) return std::nullopt;
  // An existing warning looks half as far again, so that a forecast near the threshold does not
  // flap.
  const int spans_ahead = resource_->spans_ahead * (assessment_ ? 3 : 2) / 2;
  for (const GrowthTracker& tracker : trackers_) {
    const auto forecast = tracker.forecast(now, usage);
    if (forecast && forecast->time_left <= spans_ahead * tracker.span()) return forecast;
  }
  return std::nullopt;
}

std::optional<Forecast> ExhaustionForecaster::imminent(Instant now, ResourceUsage usage) const {
  const GrowthTracker& shortest = trackers_.front();
  const double share = usage.level / usage.limit;
  if (const auto climb = shortest.forecast(now, usage)) {
    if (bursts_.rising_in_bursts(now)) {
      const bool near = share >= near_after_climb || usage.level + bursts_.largest() >= usage.limit;
      const bool due =
          near && (bursts_.chance_of_limit(now, usage, soon_within) >= soon_probability ||
                   bursts_.chance_of_limit(now, usage, at_once_within) >= at_once_probability);
      return due ? climb : std::nullopt;
    }
    if (share >= near_after_climb && climb->time_left <= cut_lead) return climb;
  }
  if (share < near_after_surge || rises_in_a_row_ < rises_in_a_surge) return std::nullopt;
  const auto surge = shortest.extrapolate(usage);
  return surge && surge->time_left <= cut_lead ? surge : std::nullopt;
}

void ExhaustionForecaster::update_latch(Instant now, ResourceUsage usage, bool triggered) {
  // The latch works in shares of the limit, so that raising the limit also releases it.
  const double share = usage.level / usage.limit;
  if (latch_ && share < latch_->released_below) {
    // Start afresh, because the trackers would keep reporting the finished growth for a while.
    const auto nearly_full_since = nearly_full_since_;
    reset();
    nearly_full_since_ = nearly_full_since;
    return;
  }
  if (latch_ && now >= latch_->cuts_until && share < near_after_climb) latch_.reset();
  if (triggered && !latch_) latch_ = Latch{.released_below = std::min(share, 1.0) - release_share};
  if (latch_ && (triggered || share > latch_->renewed_above)) {
    latch_->renewed_above = share + renewal_share;
    latch_->cuts_until = now + cut_hold;
  }
}

void ExhaustionForecaster::update_nearly_full(Instant now, ResourceUsage usage) {
  const double share = stays_nearly_full(now) ? nearly_full_until : nearly_full;
  if (usage.level < share * usage.limit) {
    nearly_full_since_.reset();
  } else if (!nearly_full_since_) {
    nearly_full_since_ = now;
  }
}

bool ExhaustionForecaster::stays_nearly_full(Instant now) const {
  const auto& after = resource_->warns_nearly_full_after;
  return after && nearly_full_since_ && now - *nearly_full_since_ >= *after;
}

std::string ExhaustionForecaster::evidence(ResourceUsage usage,
                                           const std::optional<Forecast>& forecast) const {
  const auto format = resource_->format;
  auto text =
      std::format("{}: {} of {}", resource_->subject, format(usage.level), format(usage.limit));
  if (forecast) {
    text += std::format(", which at this rate is reached in {}", describe(forecast->time_left));
  }
  return text;
}

}  // namespace precog::models
