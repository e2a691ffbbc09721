#include "tools/tune/timelines.h"

#include <algorithm>

#include "models/resources.h"

namespace precog::tune {
namespace {

namespace colour = report::colour;

constexpr int bars = 300;
enum Strip : std::uint8_t { failing, cut, warned };

// One episode's timeline, while it is being drawn.
class Window {
 public:
  explicit Window(const Episode& episode) : episode_{episode} {
    if (const auto* incident = std::get_if<Incident>(&episode.what)) {
      const Instant began = incident->fault.began;
      from_ = std::min(began, incident->cut_at.value_or(began));
      // A standing warning says nothing of a stall, and would squeeze it out of sight.
      if (!incident->fault.is_silence) from_ = std::min(from_, incident->warned_at.value_or(from_));
      to_ = incident->ended;
    } else {
      from_ = std::get<Cut>(episode.what).began;
      to_ = std::get<Cut>(episode.what).ended;
    }
    const Duration margin = std::max<Duration>((to_ - from_) / 4, 100ms);
    from_ -= margin;
    to_ += margin;
    timeline_ = {
        .bar_seconds = to_seconds(to_ - from_) / bars,
        .least_top = 1,
        .layers = {{"signal, from 0 to its limit", colour::sky}},
        .strips = {
            {"calls failing", colour::black}, {"cut", colour::red}, {"warning", colour::amber}}};
    timeline_.lanes.push_back({"silence", {std::vector<double>(bars)}, {{}, {}, {}}});
  }

  bool is_of(std::size_t recording, const std::string& shard) const {
    return episode_.recording == recording && episode_.shard == shard;
  }

  // The replayer's present state held from `from` to `to`.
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
    if (truth.any_fault() && !truth.ending()) draw_strip(failing);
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

  const Episode& episode_;
  Instant from_;
  Instant to_;
  report::Timeline::Span span_;  // The one being drawn.
  report::Timeline timeline_;
};

class Artist final : public Follower {
 public:
  Artist(const Stretch& stretch, const Variation& variation, std::vector<Window*> windows)
      : replayer_{stretch, variation, no_weights_, unused_},
        windows_{std::move(windows)},
        last_{stretch.start.at} {}

  void observe(Instant now, const Sample& sample) override {
    if (windows_.empty()) return;
    for (auto due = replayer_.wake_at(); due && *due <= now; due = replayer_.wake_at()) {
      draw_until(*due);
      replayer_.advance(*due);
    }
    draw_until(now);
    replayer_.observe(now, sample);
  }

 private:
  void draw_until(Instant now) {
    for (Window* window : windows_) window->draw(last_, now, replayer_);
    last_ = now;
  }

  Weights no_weights_;
  Score unused_;
  Replayer replayer_;
  std::vector<Window*> windows_;
  Instant last_;
};

}  // namespace

std::vector<report::Timeline> draw_timelines(const std::vector<Recording>& recordings,
                                             const Variation& variation,
                                             const std::vector<Episode>& episodes) {
  std::vector<Window> windows(episodes.begin(), episodes.end());
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    if (std::ranges::count(episodes, i, &Episode::recording) == 0) continue;
    play(recordings[i], [&](const Stretch& stretch) {
      std::vector<Window*> own;
      for (Window& window : windows) {
        if (window.is_of(i, stretch.start.name)) own.push_back(&window);
      }
      return std::make_unique<Artist>(stretch, variation, std::move(own));
    });
  }
  std::vector<report::Timeline> timelines(windows.size());
  std::ranges::transform(windows, timelines.begin(), &Window::timeline);
  return timelines;
}

}  // namespace precog::tune
