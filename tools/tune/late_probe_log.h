#pragma once

#include <atomic>
#include <mutex>

#include "models/sample.h"
#include "tools/tune/replay.h"

namespace precog::tune {

// Selects part of the data: the time weights of each recording, in the order of the recordings.
using RecordingWeights = std::vector<TimeWeights>;

// The late probes of some recordings, without the healthy samples between them. The parameters
// affect nothing else, so replaying only these scores a candidate hundreds of times faster.
class LateProbeLog {
 public:
  static constexpr std::size_t stages = 16;

  // Reads the recordings on all cores. Above a tenth of `most_samples`, it drops the probes too
  // short to be cut under any floor that the tuner tries. Above `most_samples`, it drops the
  // shortest of the rest.
  LateProbeLog(const std::vector<Recording>& recordings, std::optional<Duration> deadline,
               const Notify& notify = ignore, std::size_t most_samples = 500'000);

  // Replays all the shards together, in stages that each take an equal share of every shard's
  // probes. `carry_on` gets the cumulative score after each stage, and can return false to stop
  // early.
  Score score(const Parameters& parameters, const RecordingWeights& selection,
              const std::function<bool(const Score&)>& carry_on = {}) const;

  struct WeightedStall {
    models::LateProbe::Stall stall;
    Duration deadline;
    double weight;
  };
  std::vector<WeightedStall> stalls(const RecordingWeights& selection) const;

  // Every late probe of at least this age was kept.
  Duration complete_from() const { return complete_from_; }
  Duration longest_deadline() const { return longest_deadline_; }
  TimeWeights::Range extent(std::size_t recording) const;

 private:
  struct Probe {
    std::uint64_t number = 0;  // Its index among all the shard's probes, kept or not.
    std::vector<std::pair<Instant, models::ProbePending>> pending_samples;
    Instant ended;
    std::variant<models::ProbeReply, models::ConnectionStatus, models::LatencyReport> last_sample;
    // Set if the stall was confirmed and its end was seen.
    std::optional<models::LateProbe::Stall> stall;
  };
  struct SegmentLog {
    Segment segment;
    Duration deadline{};
    Instant ended;
    std::vector<Probe> probes;
  };
  class Collector;
  class StagedReplay;

  bool too_short(const Probe& probe, Duration deadline) const;
  void keep(SegmentLog& log, const Probe& probe);
  void drop_shortest();

  std::size_t most_samples_;
  std::mutex mutex_;  // Guards the members below while the recordings are read.
  std::size_t samples_ = 0;
  std::atomic<Duration> complete_from_{};
  Duration longest_deadline_{};
  std::vector<std::deque<SegmentLog>> by_recording_;
};

}  // namespace precog::tune
