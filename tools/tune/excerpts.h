#pragma once

#include <atomic>
#include <mutex>

#include "models/sample.h"
#include "tools/tune/replay.h"

namespace precog::tune {

// The weights of each recording, in their order.
using Selection = std::vector<Weights>;

// The late probes of some recordings, without the healthy samples between them. The parameters
// bear on nothing else, so the engine can try them here, hundreds of times faster.
class Excerpts {
 public:
  // Reads on all cores. Past `most_samples` the shortest probes are left out, and past a tenth of
  // that, those that are too short to be cut under any floor that is searched.
  Excerpts(const std::vector<Recording>& recordings, std::optional<Duration> deadline,
           const Notify& notify = ignore, std::size_t most_samples = 500'000);

  // Goes through all the shards side by side, a stage at a time. `carry_on` is shown the score
  // after each stage, of which the last is the whole, and may have the rest left out.
  static constexpr std::size_t stages = 16;
  Score score(const Parameters& parameters, const Selection& selection,
              const std::function<bool(const Score&)>& carry_on = {}) const;

  struct WeightedStall {
    models::LateProbe::Stall stall;
    Duration deadline;
    double weight;
  };
  std::vector<WeightedStall> stalls(const Selection& selection) const;

  // No late probe of this age or more was left out.
  Duration complete_from() const { return complete_from_; }
  Duration longest_deadline() const { return longest_deadline_; }
  Weights::Range extent(std::size_t recording) const;

 private:
  struct Probe {
    std::uint64_t number = 0;  // Among all the probes that the trace tells of.
    std::vector<std::pair<Instant, models::ProbePending>> silences;
    Instant ended;
    std::variant<models::ProbeReply, models::ConnectionStatus, models::Report> ending;
    std::optional<models::LateProbe::Stall> stall;  // If it was confirmed and seen to its end.
  };
  struct Excerpt {
    Stretch stretch;
    Duration deadline{};
    Instant ended;
    std::vector<Probe> probes;
  };
  class Collector;
  class Rehearsal;

  bool too_short(const Probe& probe, Duration deadline) const;
  void keep(Excerpt& excerpt, const Probe& probe);
  void thin();

  std::size_t most_samples_;
  std::mutex mutex_;  // Guards changes to the rest, while the recordings are read.
  std::size_t samples_ = 0;
  std::atomic<Duration> complete_from_{};
  Duration longest_deadline_{};
  std::vector<std::deque<Excerpt>> by_recording_;
};

}  // namespace precog::tune
