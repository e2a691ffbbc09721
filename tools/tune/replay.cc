#include "tools/tune/replay.h"

namespace precog::tune {
namespace {

Duration deadline_of(const Stretch& stretch, const Variation& variation) {
  return variation.deadline.value_or(stretch.header.deadline);
}

Audience audience_for(Replay& result, const Commentary& commentary, const Episode& place,
                      bool shadow) {
  const auto keep = [&commentary, place](std::deque<Episode>& episodes, const auto& what) {
    if (episodes.size() == Replay::most_kept) episodes.pop_front();
    episodes.emplace_back(place).what = what;
    if (commentary.on_episode) commentary.on_episode(episodes.back());
  };
  const auto on_headline = [&commentary, place, shadow](Instant now, Verdict verdict) {
    verdict.shard = place.shard;
    verdict.shadow = shadow;
    if (commentary.on_headline) commentary.on_headline(verdict, now + place.wall_offset);
  };
  const auto on_incident = [&result, keep](const Incident& what) { keep(result.incidents, what); };
  const auto on_cut = [&result, keep](const Cut& cut) {
    if (!cut.right) keep(result.needless_cuts, cut);
  };
  return {on_headline, on_incident, on_cut};
}

}  // namespace

Replayer::Replayer(const Stretch& stretch, const Variation& variation, const Weights& weights,
                   Score& score, Audience audience)
    : engine_{deadline_of(stretch, variation),
              variation.parameters.value_or(stretch.header.parameters)},
      scorer_{stretch.start.at, deadline_of(stretch, variation), weights, score,
              std::move(audience)} {
  const Instant now = stretch.start.at;
  if (deadline_of(stretch, variation) == stretch.header.deadline) {
    engine_.remember(now, stretch.start.memory);
  }
  // The verdicts on the way to the standing one were never given.
  for (const Sample& sample : stretch.standing) engine_.observe(now, sample);
  for (const Sample& sample : stretch.standing) scorer_.observe(now, sample, verdict());
  scorer_.judge(now, verdict());
}

void Replayer::advance(Instant now) {
  models::wake_until(engine_, now, [this](Instant at) { scorer_.judge(at, verdict()); });
}

void Replayer::observe(Instant now, const Sample& sample) {
  advance(now);
  engine_.observe(now, sample);
  scorer_.observe(now, sample, verdict());
}

Replay replay(const std::vector<Recording>& recordings, const Variation& variation,
              const Commentary& commentary) {
  Replay result;
  const Weights all = Weights::whole();
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    const auto follow = [&](const Stretch& stretch) {
      const Episode place{i, stretch.start.name, stretch.header.wall_offset};
      return std::make_unique<Replayer>(
          stretch, variation, all, result.score,
          audience_for(result, commentary, place, stretch.header.shadow));
    };
    play(recordings[i], follow, commentary.notify);
  }
  return result;
}

}  // namespace precog::tune
