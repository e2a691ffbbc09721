#pragma once

#include <deque>

#include "models/engine.h"
#include "tools/tune/scorer.h"

namespace precog::tune {

// What to judge by. What is unset is as it was recorded.
struct Variation {
  std::optional<Parameters> parameters;
  std::optional<Duration> deadline;
};

// Drives the real engine as the agent does, and scores its verdicts.
class Replayer : public Follower {
 public:
  Replayer(const Stretch& stretch, const Variation& variation, const Weights& weights, Score& score,
           Audience audience = {});

  void observe(Instant now, const Sample& sample) override;
  // Lets the engine act on any time that it was waiting for.
  void advance(Instant now);
  std::optional<Instant> wake_at() const { return engine_.wake_at(); }
  void end() override { scorer_.end(); }

  const Verdict& verdict() const { return engine_.verdict(); }
  const GroundTruth& ground_truth() const { return scorer_.ground_truth(); }

 private:
  models::Engine engine_;
  Scorer scorer_;
};

// An incident or a needless cut, and where it was.
struct Episode {
  std::size_t recording = 0;
  std::string shard;
  Duration wall_offset{};
  std::variant<Incident, Cut> what;
};

// One pass of the real engine over every sample.
struct Replay {
  // Only the latest of each kind are kept, so that memory stays the same however long the trace.
  static constexpr std::size_t most_kept = 50;

  Score score;
  std::deque<Episode> incidents;
  std::deque<Episode> needless_cuts;
};

struct Commentary {
  Notify notify = ignore;
  // The verdict names its shard.
  std::function<void(const Verdict&, Instant wall_time)> on_headline;
  std::function<void(const Episode&)> on_episode;
};

Replay replay(const std::vector<Recording>& recordings, const Variation& variation,
              const Commentary& commentary = {});

}  // namespace precog::tune
