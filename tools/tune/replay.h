#pragma once

#include <deque>

#include "models/engine.h"
#include "tools/tune/scorer.h"

namespace precog::tune {

// Replaces the recorded parameters or deadline. An unset member keeps the recorded value.
struct ReplayOverrides {
  std::optional<Parameters> parameters;
  std::optional<Duration> deadline;
};

// Drives the real engine as the agent does, and scores its verdicts.
class Replayer : public SegmentConsumer {
 public:
  Replayer(const Segment& segment, const ReplayOverrides& overrides, const TimeWeights& weights,
           Score& score, ScorerCallbacks callbacks = {});

  void observe(Instant now, const Sample& sample) override;
  // Wakes the engine at each time up to `now` that it asked for.
  void advance(Instant now);
  std::optional<Instant> wake_at() const { return engine_.wake_at(); }
  void end() override { scorer_.end(); }

  const Verdict& verdict() const { return engine_.verdict(); }
  const GroundTruth& ground_truth() const { return scorer_.ground_truth(); }

 private:
  models::Engine engine_;
  Scorer scorer_;
};

// An incident or a needless cut, with the recording and the shard that it belongs to.
struct ReplayEvent {
  std::size_t recording = 0;
  std::string shard;
  Duration wall_offset{};
  std::variant<Incident, ScoredCut> what;
};

// The result of one pass of the real engine over every sample.
struct ReplayResult {
  // Only this many of the latest incidents, and of the latest needless cuts, are kept. That bounds
  // memory however long the trace is.
  static constexpr std::size_t most_kept = 50;

  Score score;
  std::deque<ReplayEvent> incidents;
  std::deque<ReplayEvent> needless_cuts;
};

struct ReplayCallbacks {
  Notify notify = ignore;
  // Called when a verdict's headline changes. Its `shard` is filled in.
  std::function<void(const Verdict&, Instant wall_time)> on_headline;
  std::function<void(const ReplayEvent&)> on_event;
};

ReplayResult replay(const std::vector<Recording>& recordings, const ReplayOverrides& overrides,
                    const ReplayCallbacks& callbacks = {});

}  // namespace precog::tune
