#pragma once

#include <chrono>
#include <cstdint>
#include <random>

#include "common/numbers.h"

namespace precog::client {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;

// Seeded, so that a simulation repeats.
class Chance {
 public:
  explicit Chance(std::uint32_t seed) : random_{seed} {}

  bool happens(double probability) { return uniform() < probability; }
  Duration between(Duration least, Duration most) {
    return least + scaled(most - least, uniform());
  }

 private:
  double uniform() { return std::uniform_real_distribution{}(random_); }

  std::minstd_rand random_;
};

}  // namespace precog::client
