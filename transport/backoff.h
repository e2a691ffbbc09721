#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace precog {

// Exponential backoff with full jitter: each wait is uniform between zero and a ceiling that
// doubles from `first` to `longest`.
class Backoff {
 public:
  using Duration = std::chrono::microseconds;

  Backoff(Duration first, Duration longest, std::uint32_t seed = std::random_device{}())
      : first_{first}, longest_{longest}, ceiling_{first}, random_{seed} {}

  Duration next() {
    const Duration wait{std::uniform_int_distribution<Duration::rep>{0, ceiling_.count()}(random_)};
    ceiling_ = std::min(2 * ceiling_, longest_);
    return wait;
  }

  void reset() { ceiling_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration ceiling_;
  std::minstd_rand random_;
};

}  // namespace precog
