#include "tools/tune/timelines.h"

#include <algorithm>
#include <ranges>

#include "models/resources.h"

namespace precog::tune {
namespace {

namespace colour = report::colour;

constexpr int bars = 300;
enum Strip : std::uint8_t { failing, cut, warned };

// Builds the timeline of one event.
class TimelineBuilder {
 public:
  explicit TimelineBuilder(const ReplayEvent& event) : event_{event} {
    if (const auto* incident = std::get_if<Incident>(&event.what)) {
      const Instant began = incident->fault.began;
      from_ = std::min(began, incident->cut_at.value_or(began));
      // An earlier warning is unrelated to a stall, and including it would make the stall too
      // narrow to see.
      if (!incident->fault.is_timeout) from_ = std::min(from_, incident->warned_at.value_or(from_));
      to_ = incident->ended;
    } else {
      from_ = std::get<ScoredCut>(event.what).began;
      to_ = std::get<ScoredCut>(event.what).ended;
    }
    const Duration margin = std::max<Duration>((to_ - from_) / 4, 100ms);
    from_ -= margin;
    to_ += margin;
    timeline_ = {
        .bar_seconds = to_seconds(to_ - from_) / bars,
        .min_scale = 1,
        .layers = {{"signal, from 0 to its limit", colour::sky}},
        .strips = {
            {"calls failing", colour::black}, {"cut", colour::red}, {"warning", colour::amber}}};
    timeline_.lanes.push_back({"silence", {std::vector<double>(bars)}, {{}, {}, {}}});
  }

  bool is_of(std::size_t recording, const std::string& shard) const {
    return event_.recording == recording && event_.shard == shard;
  }

  // Draws the replayer's current state over the time from `from` to `to`.
  void draw(Instant from, Instant to, const Replayer& replayer) {
    if (to <= from_ || from >= to_) return;
    span_ = {to_seconds(std::max(from, from_) - from_), to_seconds(std::min(to, to_) - from_)};
    const GroundTruth& truth = replayer.ground_truth();
    const Verdict& verdict = replayer.verdict();
    if (truth.probe()) {
      draw_bars("silence",
                to_seconds(truth.probe()->age()) / to_seconds(truth.readings().deadline));
    }
    draw_bars("risk", verdict.risk);
    for (const auto& resource : models::resources()) {
      if (resource.at_limit != models::Resource::AtLimit::refuses) continue;
      const auto usage = resource.measure(truth.readings());
      if (usage) draw_bars(resource.cause, usage->level / usage->limit);
    }
    if (truth.any_fault() && !truth.probe_outcome()) draw_strip(failing);
    if (verdict.state == State::cut) draw_strip(cut);
    if (verdict.state == State::warn) draw_strip(warned);
  }

  const report::Timeline& timeline() const { return timeline_; }

 private:
  void draw_bars(const std::string& name, double share) {
    constexpr double least_visible = 0.02;
    if (share < least_visible) return;
    auto& lanes = timeline_.lanes;
    auto lane = std::ranges::find(lanes, name, &report::Timeline::Lane::name);
    if (lane == lanes.end()) lane = lanes.insert(lane, {name, {std::vector<double>(bars)}});
    const auto bar_at = [&](double seconds) {
      return std::min(static_cast<int>(seconds / timeline_.bar_seconds), bars - 1);
    };
    for (int bar = bar_at(span_.from_seconds); bar <= bar_at(span_.to_seconds); ++bar) {
      double& height = lane->layers.front()[bar];
      height = std::max(height, std::min(share, 1.0));
    }
  }

  void draw_strip(Strip strip) {
    auto& spans = timeline_.lanes.front().strips[strip];
    if (spans.empty() || span_.from_seconds - spans.back().to_seconds > timeline_.bar_seconds) {
      spans.push_back(span_);
    }
    spans.back().to_seconds = span_.to_seconds;
  }

  const ReplayEvent& event_;
  Instant from_;
  Instant to_;
  report::Timeline::Span span_;  // The one being drawn.
  report::Timeline timeline_;
};

// Replays one segment, and draws it on the timelines of its shard.
class TimelineReplay final : public SegmentConsumer {
 public:
  TimelineReplay(const Segment& segment, const ReplayOverrides& overrides,
                 std::vector<TimelineBuilder*> builders)
      : replayer_{segment, overrides, no_weights_, unused_},
        builders_{std::move(builders)},
        last_{segment.start.at} {}

  void observe(Instant now, const Sample& sample) override {
    if (builders_.empty()) return;
    for (auto due = replayer_.wake_at(); due && *due <= now; due = replayer_.wake_at()) {
      draw_until(*due);
      replayer_.advance(*due);
    }
    draw_until(now);
    replayer_.observe(now, sample);
  }

 private:
  void draw_until(Instant now) {
    for (TimelineBuilder* builder : builders_) builder->draw(last_, now, replayer_);
    last_ = now;
  }

  TimeWeights no_weights_;
  Score unused_;
  Replayer replayer_;
  std::vector<TimelineBuilder*> builders_;
  Instant last_;
};

}  // namespace

std::vector<report::Timeline> draw_timelines(const std::vector<Recording>& recordings,
                                             const ReplayOverrides& overrides,
                                             const std::vector<ReplayEvent>& events) {
  std::vector<TimelineBuilder> builders(events.begin(), events.end());
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    if (!std::ranges::contains(events, i, &ReplayEvent::recording)) continue;
    read_recording(recordings[i], [&](const Segment& segment) {
      std::vector<TimelineBuilder*> own;
      for (TimelineBuilder& builder : builders) {
        if (builder.is_of(i, segment.start.name)) own.push_back(&builder);
      }
      return std::make_unique<TimelineReplay>(segment, overrides, std::move(own));
    });
  }
  return builders | std::views::transform(&TimelineBuilder::timeline) |
         std::ranges::to<std::vector>();
}

}  // namespace precog::tune
