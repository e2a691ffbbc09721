#pragma once

#include <array>

#include "models/parameters.h"

namespace precog::models {

// The finished stalls of one kind on one shard, as a survival table indexed by age.
class StallHistory {
 public:
  // The buckets cover ages from late_after to about a minute, six for each doubling.
  static constexpr int buckets = 96;

  struct SurvivalTable {
    std::array<float, buckets> reached{};    // Stalls that reached this age.
    std::array<float, buckets> outlasted{};  // Those that also outlasted the deadline.
    Duration harmless_peak{};
    Instant as_of{};
  };

  // What has proved harmless in the last days. Both are zero until two stalls have.
  struct Proven {
    Duration twice{};          // Two harmless stalls have lasted this long, rounded up.
    Duration longest_alike{};  // The longest harmless stall, up to double that.
  };

  void learn(Instant now, Duration length, Duration deadline, const Parameters& parameters);

  // The chance that a stall of this age outlasts the deadline. `prior` is that chance before any
  // history.
  double risk(Instant now, Duration age, double prior, const Parameters& parameters) const;

  // The longest recent stall that ended within the deadline. The value decays with time.
  Duration harmless_peak(Instant now, const Parameters& parameters) const;

  Proven proven_harmless(Instant now, const Parameters& parameters) const;

  // Whether the last harmless stall that reached the floor was clearly the longest so far.
  bool is_lengthening() const { return is_lengthening_; }

  // The longer of the last two stalls that outlasted the deadline, if their lengths were similar.
  // Otherwise zero.
  Duration usual_length(Duration deadline) const;

  const SurvivalTable& table() const { return table_; }
  void restore(const SurvivalTable& table) { table_ = table; }

 private:
  int last_harmless_bucket(Instant now, double count) const;

  SurvivalTable table_;
  bool is_lengthening_ = false;
  std::array<Duration, 2> last_long_{};
};

}  // namespace precog::models
