#pragma once

#include <array>

#include "common/time.h"
#include "models/defaults.h"

namespace precog::models {

// What the main thread was doing during a stall.
enum class StallKind : std::uint8_t {
  unknown,  // /proc is not available.
  running,
  starved,  // Runnable, but waiting for a CPU.
  sleeping,
  disk_wait,
  stopped,
};
inline constexpr std::size_t stall_kind_count = 6;

// The settings that trade early cuts against needless ones. docs/model.md explains each.
struct Parameters {
  // Cut when the chance that the stall outlasts the deadline reaches this.
  double cut_risk = defaults::cut_risk;
  // Before any history, a stall of age t outlasts the deadline d with chance (t / d) ^ tail.
  std::array<double, stall_kind_count> tail{defaults::tail_unknown,   defaults::tail_running,
                                            defaults::tail_starved,   defaults::tail_sleeping,
                                            defaults::tail_disk_wait, defaults::tail_stopped};
  // How many observed stalls that prior is worth.
  double prior_weight = defaults::prior_weight;

  // A stall is not cut until it has lasted both `floor` and `peak_margin` times the longest
  // harmless stall of its kind. A stall is harmless if it ends within the deadline. One that has
  // not recurred is forgotten by `peak_half_life`.
  Duration floor = from_seconds(defaults::floor_ms / 1000);
  double peak_margin = defaults::peak_margin;
  Duration peak_half_life = from_seconds(defaults::peak_half_life_s);

  // Shedding starts when the queueing delay grows to this share of the deadline.
  double overload_share = defaults::overload_share;

  bool operator==(const Parameters&) const = default;
};

}  // namespace precog::models
