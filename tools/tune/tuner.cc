#include "tools/tune/tuner.h"

#include <random>

#include "common/parallel_for.h"

namespace precog::tune {
namespace {

// The least gain in earliness that counts as an improvement, as a share of the deadline.
constexpr double least_gain = 0.01;

void score_held_out(const std::vector<Recording>& recordings, const RecordingWeights& held_out,
                    std::optional<Duration> deadline, TuningResult& tuning) {
  std::vector models{tuning.current};
  if (tuning.found != tuning.current) models.push_back(tuning.found);
  std::vector<Score> scores(recordings.size() * models.size());
  parallel_for(scores.size(), [&](std::size_t i) {
    const std::size_t recording = i / models.size();
    if (held_out[recording].ranges.empty()) return;
    read_recording(recordings[recording], [&](const Segment& segment) {
      return std::make_unique<Replayer>(segment,
                                        ReplayOverrides{models[i % models.size()], deadline},
                                        held_out[recording], scores[i]);
    });
  });
  for (std::size_t i = 0; i < scores.size(); i += models.size()) {
    tuning.before.add(scores[i]);
    tuning.after.add(scores[i + models.size() - 1]);
  }
}

bool is_gain(const Score& before, const Score& after, const TuningGoal& goal) {
  if (after.incidents().missed > before.incidents().missed) return false;
  const double saved = goal.needless_over_budget(before) - goal.needless_over_budget(after);
  if (saved == 0) return after.earliness() >= before.earliness() + least_gain;
  // Two counts of rare events differ by about this much through chance alone.
  const double noise = std::sqrt(before.needless_cuts + after.needless_cuts);
  return saved > 0 && before.needless_cuts - after.needless_cuts > noise;
}

}  // namespace

DataSplit split_by_time(const LateProbeLog& late_probes, std::size_t recordings,
                        std::uint64_t seed) {
  constexpr int ranges = 9;
  constexpr int one_in = 3;
  std::mt19937_64 random{seed};
  DataSplit split{RecordingWeights(recordings), RecordingWeights(recordings)};
  for (std::size_t i = 0; i < recordings; ++i) {
    const auto extent = late_probes.extent(i);
    const auto boundary = [&](int n) {
      return extent.from + (extent.to - extent.from) * n / ranges;
    };
    for (int first = 0; first < ranges; first += one_in) {
      const int held = first + static_cast<int>(random() % one_in);
      for (int n = first; n < first + one_in; ++n) {
        (n == held ? split.held_out : split.fitted)[i].ranges.push_back(
            {boundary(n), boundary(n + 1)});
      }
    }
  }
  return split;
}

TuningResult tune(const std::vector<Recording>& recordings, const LateProbeLog& late_probes,
                  const DataSplit& split, const Parameters& current,
                  std::optional<Duration> deadline, const TuningGoal& goal,
                  const Notify& progress) {
  TuningResult tuning{.current = current, .found = current};
  const auto enough = [&](const RecordingWeights& selection) {
    return late_probes.score(current, selection).tuning_examples >= fewest_tuning_examples;
  };
  const bool can_tune = enough(split.fitted) && enough(split.held_out);
  if (can_tune) tuning.found = search(late_probes, split.fitted, current, goal, progress);
  progress("replaying the held-out data");
  score_held_out(recordings, split.held_out, deadline, tuning);
  if (can_tune) {
    using enum TuningResult::Outcome;
    tuning.outcome = is_gain(tuning.before, tuning.after, goal) ? improved : no_gain;
  }
  return tuning;
}

}  // namespace precog::tune
