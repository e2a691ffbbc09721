#include "tools/tune/replay.h"

namespace precog::tune {
namespace {

Duration deadline_of(const Segment& segment, const ReplayOverrides& overrides) {
  return overrides.deadline.value_or(segment.header.deadline);
}

ScorerCallbacks scorer_callbacks(ReplayResult& result, const ReplayCallbacks& callbacks,
                                 const ReplayEvent& origin, bool shadow) {
  const auto keep = [&callbacks, origin](std::deque<ReplayEvent>& events, const auto& what) {
    if (events.size() == ReplayResult::most_kept) events.pop_front();
    events.emplace_back(origin).what = what;
    if (callbacks.on_event) callbacks.on_event(events.back());
  };
  const auto on_headline = [&callbacks, origin, shadow](Instant now, Verdict verdict) {
    verdict.shard = origin.shard;
    verdict.shadow = shadow;
    if (callbacks.on_headline) callbacks.on_headline(verdict, now + origin.wall_offset);
  };
  const auto on_incident = [&result, keep](const Incident& what) { keep(result.incidents, what); };
  const auto on_cut = [&result, keep](const ScoredCut& cut) {
    if (!cut.right) keep(result.needless_cuts, cut);
  };
  return {on_headline, on_incident, on_cut};
}

}  // namespace

Replayer::Replayer(const Segment& segment, const ReplayOverrides& overrides,
                   const TimeWeights& weights, Score& score, ScorerCallbacks callbacks)
    : engine_{deadline_of(segment, overrides),
              overrides.parameters.value_or(segment.header.parameters)},
      scorer_{segment.start.at, deadline_of(segment, overrides), weights, score,
              std::move(callbacks)} {
  const Instant now = segment.start.at;
  if (deadline_of(segment, overrides) == segment.header.deadline) {
    engine_.restore(now, segment.start.learned_state);
  }
  // Score only the verdict after all the initial samples. The intermediate ones were never
  // published.
  for (const Sample& sample : segment.initial_samples) engine_.observe(now, sample);
  for (const Sample& sample : segment.initial_samples) scorer_.observe(now, sample, verdict());
  scorer_.observe_verdict(now, verdict());
}

void Replayer::advance(Instant now) {
  models::wake_until(engine_, now, [this](Instant at) { scorer_.observe_verdict(at, verdict()); });
}

void Replayer::observe(Instant now, const Sample& sample) {
  advance(now);
  engine_.observe(now, sample);
  scorer_.observe(now, sample, verdict());
}

ReplayResult replay(const std::vector<Recording>& recordings, const ReplayOverrides& overrides,
                    const ReplayCallbacks& callbacks) {
  ReplayResult result;
  const TimeWeights all = TimeWeights::whole();
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    const auto make_consumer = [&](const Segment& segment) {
      const ReplayEvent origin{i, segment.start.name, segment.header.wall_offset};
      return std::make_unique<Replayer>(
          segment, overrides, all, result.score,
          scorer_callbacks(result, callbacks, origin, segment.header.shadow));
    };
    read_recording(recordings[i], make_consumer, callbacks.notify);
  }
  return result;
}

}  // namespace precog::tune
