#pragma once

#include <array>

#include "models/time.h"

namespace precog::models {

// What the main thread was doing during a stall.
enum class StallKind : std::uint8_t {
  unknown,  // There is no /proc to ask.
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
  double cut_risk = 0.4;
  // Before any history, a stall of age t outlasts the deadline d with chance (t / d) ^ tail.
  std::array<double, stall_kind_count> tail{0.25, 0.25, 1.3, 0.25, 0.3, 0.05};
  // How many observed stalls that prior is worth.
  double prior_weight = 3;

  // No silence is cut before it has lasted `floor`, and `peak_margin` times the recent peak of the
  // harmless ones of its kind.
  Duration floor = 12ms;
  double peak_margin = 1.5;
  Duration peak_half_life = 60s;

  // Shedding starts when the queueing delay reaches this share of the deadline.
  double overload_share = 0.65;

  bool operator==(const Parameters&) const = default;
};

}  // namespace precog::models
