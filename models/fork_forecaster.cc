#include "models/fork_forecaster.h"

#include <algorithm>
#include <utility>

namespace precog::models {
namespace {

constexpr double gigabyte = 1 << 30;
constexpr double usual_seconds_per_byte = 0.012 / gigabyte;
// The usual cost per byte is weighted as a fork of this size, because the fork of a small process
// is mostly fixed cost and says little about a large one.
constexpr double prior_bytes = gigabyte / 8;
// Redis looks at its rules once in each cron tick, ten times a second by default.
constexpr Duration cron_tick = 100ms;
constexpr Duration margin = 20ms;
constexpr double look_ahead_seconds = 1;

double seconds_to_reach(double target, double level, double rate) {
  return level >= target ? 0 : (target - level) / std::max(rate, 1e-9);
}

}  // namespace

void ForkForecaster::observe(Instant now, const ServerReadings& readings, const Info& earlier) {
  const Info& info = readings.info;
  const Duration elapsed = std::max<Duration>(now - std::exchange(observed_at_, now), 1ms);
  const double weight = 1 - decay(elapsed, 500ms);
  const auto follow = [&](double& rate, InfoField counter) {
    rate += weight * (info.rise(counter, earlier) / to_seconds(elapsed) - rate);
  };
  follow(changes_per_second_, InfoField::unsaved_changes);
  follow(aof_bytes_per_second_, InfoField::aof_size);

  const double rss = std::clamp(info.or_zero(InfoField::rss), 0.0, 1e15);
  if (info.is(InfoField::last_fork_us) &&
      (!seconds_per_byte_ || info.changed(InfoField::forks, earlier))) {
    const double seconds = std::min(info.or_zero(InfoField::last_fork_us) / 1e6, 600.0);
    seconds_per_byte_ = (seconds + usual_seconds_per_byte * prior_bytes) / (rss + prior_bytes);
  }

  const auto wait = time_to_fork(readings);
  if (!wait) {
    next_.reset();
    dismissed_ = false;
  } else if (!dismissed_ && (*wait > 0ms || !next_)) {
    next_ = ExpectedStall{
        .due = now + *wait + cron_tick / 2,
        .slack = cron_tick / 2 + margin,
        .length = from_seconds(seconds_per_byte_.value_or(usual_seconds_per_byte) * rss)};
  }
}

void ForkForecaster::dismiss() {
  next_.reset();
  dismissed_ = true;
}

std::optional<Duration> ForkForecaster::time_to_fork(const ServerReadings& readings) const {
  const Info& info = readings.info;
  const ServerConfig& settings = readings.settings;
  if (readings.forked()) return std::nullopt;
  double soonest = info.is(InfoField::aof_rewrite_scheduled) ? 0 : look_ahead_seconds;

  if (info[InfoField::server_time_ms] && info[InfoField::last_save_seconds] &&
      !info.is(InfoField::save_failed)) {
    const double since_save =
        info.or_zero(InfoField::server_time_ms) / 1000 - info.or_zero(InfoField::last_save_seconds);
    for (const auto& rule : settings.save_rules) {
      // Redis saves only after strictly more whole seconds than the rule names.
      const double by_time = static_cast<double>(rule.seconds) + 1 - since_save;
      const double by_changes =
          seconds_to_reach(static_cast<double>(rule.changes),
                           info.or_zero(InfoField::unsaved_changes), changes_per_second_);
      soonest = std::min(soonest, std::max(by_time, by_changes));
    }
  }
  if (info.is(InfoField::aof_enabled) && settings.rewrite_percentage > 0) {
    const double growth = 1 + static_cast<double>(settings.rewrite_percentage) / 100;
    const double target = std::max(static_cast<double>(settings.rewrite_min_size),
                                   growth * info.or_zero(InfoField::aof_base_size));
    soonest = std::min(soonest, seconds_to_reach(target, info.or_zero(InfoField::aof_size),
                                                 aof_bytes_per_second_));
  }
  if (soonest >= look_ahead_seconds) return std::nullopt;
  return from_seconds(soonest);
}

}  // namespace precog::models
