#pragma once

// Written by `./dev bench defaults DIR`. docs/tuning.md says how they are fitted.
namespace precog::models::defaults {

inline constexpr double cut_risk = 0.4;
inline constexpr double prior_weight = 3;
inline constexpr double floor_ms = 12;
inline constexpr double peak_margin = 1.5;
inline constexpr double peak_half_life_s = 60;
inline constexpr double overload_share = 0.8;
inline constexpr double tail_unknown = 0.25;
inline constexpr double tail_running = 0.25;
inline constexpr double tail_starved = 1.3;
inline constexpr double tail_sleeping = 0.25;
inline constexpr double tail_disk_wait = 0.3;
inline constexpr double tail_stopped = 0.05;

}  // namespace precog::models::defaults
