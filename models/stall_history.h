#pragma once

#include <array>

#include "models/parameters.h"

namespace precog::models {

// The finished stalls of one kind on one shard, as a survival table over their age.
class StallHistory {
 public:
  // Ages from late_after to about a minute, six to a doubling.
  static constexpr int buckets = 96;

  struct LearnedState {
    std::array<float, buckets> reached{};    // Stalls that lived to this age...
    std::array<float, buckets> outlasted{};  // ...and went on past the deadline.
    Duration harmless_peak{};
    Instant as_of{};
  };

  void learn(Instant now, Duration length, Duration deadline, const Parameters& parameters);

  // The chance that a stall of this age outlasts the deadline. `prior` is that chance before any
  // history.
  double risk(Instant now, Duration age, double prior, const Parameters& parameters) const;

  // The longest recent stall that ended within the deadline, fading with time.
  Duration harmless_peak(Instant now, const Parameters& parameters) const;

  // Whether the last harmless stall of note stayed under the peak of those before it.
  bool peak_holds() const { return peak_holds_; }

  // The longer of the last two stalls that outlasted the deadline if they were alike, or else zero.
  Duration usual_length(Duration deadline) const;

  const LearnedState& memory() const { return memory_; }
  void remember(const LearnedState& memory) { memory_ = memory; }

 private:
  LearnedState memory_;
  bool peak_holds_ = false;
  std::array<Duration, 2> last_long_{};
};

}  // namespace precog::models
