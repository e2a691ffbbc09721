#pragma once

#include "tools/tune/replay.h"

namespace precog::tune {

// The weights of each recording, in their order.
using Selection = std::vector<Weights>;

// The late probes of some recordings, without the healthy samples between them. The parameters
// bear on nothing else, so the engine can try them here, hundreds of times faster.
class Excerpts {
 public:
  // Past `most_samples`, the shortest probes are left out.
  Excerpts(const std::vector<Recording>& recordings, std::optional<Duration> deadline,
           const Notify& notify = ignore, std::size_t most_samples = 500'000);

  Score score(const Parameters& parameters, const Selection& selection) const;

  struct WeightedStall {
    models::LateProbe::Stall stall;
    Duration deadline;
    double weight;
  };
  std::vector<WeightedStall> stalls(const Selection& selection) const;

  // No late probe of this age or more was left out.
  Duration complete_from() const { return complete_from_; }
  Duration longest_deadline() const;
  Weights::Range extent(std::size_t recording) const;

 private:
  struct Probe {
    std::uint64_t number = 0;  // Among all the probes that the trace tells of.
    std::vector<std::pair<Instant, models::Silence>> silences;
    Instant ended;
    std::variant<models::Answer, models::Contact, models::Report> ending;
    std::optional<models::LateProbe::Stall> stall;  // If it was confirmed and seen to its end.
  };
  struct Excerpt {
    std::size_t recording = 0;
    Stretch stretch;
    Duration deadline{};
    Instant ended;
    std::vector<Probe> probes;
  };
  class Collector;

  bool too_short(const Probe& probe, Duration deadline) const;
  void keep(Excerpt& excerpt, Probe probe);

  std::size_t most_samples_;
  std::size_t samples_ = 0;
  Duration complete_from_{};
  std::deque<Excerpt> excerpts_;
};

}  // namespace precog::tune
