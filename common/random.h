#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

#include "common/time.h"

namespace precog {

// A seeded random number generator, so that simulations are repeatable. It is cheap to copy.
class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_{seed} {}

  bool happens(double probability) { return uniform() < probability; }
  Duration between(Duration least, Duration most) {
    return least + scaled(most - least, uniform());
  }
  void shuffle(auto&& range) { std::ranges::shuffle(range, engine_); }

 private:
  double uniform() { return std::uniform_real_distribution{}(engine_); }

  std::minstd_rand engine_;
};

}  // namespace precog
