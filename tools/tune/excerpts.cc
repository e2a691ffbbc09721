#include "tools/tune/excerpts.h"

#include <algorithm>
#include <utility>

namespace precog::tune {
namespace {

using namespace models;

// Tells the engine that probes were on time from `from`, for as long as that can change its mind.
void pass_healthy_time(Replayer& replayer, Instant from, Instant until) {
  constexpr int most_ticks = 30;
  Instant now = std::min(from + 5ms, until);
  replayer.observe(now, Answer{});
  for (int tick = 0; tick < most_ticks && replayer.verdict().state == State::cut; ++tick) {
    now += tick_interval;
    if (now >= until) return;
    replayer.observe(now, Tick{.answered = true});
  }
}

}  // namespace

class Excerpts::Collector final : public Follower {
 public:
  Collector(Excerpts& owner, Excerpt& excerpt)
      : owner_{owner}, excerpt_{excerpt}, hindsight_{excerpt.deadline} {
    for (const Sample& sample : excerpt.stretch.standing) hindsight_.observe(excerpt.ended, sample);
    // Readings would never be renewed.
    std::erase_if(excerpt.stretch.standing,
                  [](const Sample& sample) { return !std::holds_alternative<Contact>(sample); });
  }

  void observe(Instant now, const Sample& sample) override {
    excerpt_.ended = now;
    if (const auto* silence = std::get_if<Silence>(&sample)) {
      hindsight_.observe(now, sample);
      // By then all is decided.
      if (silence->age < 2 * excerpt_.deadline) silences_.emplace_back(now, *silence);
    } else if (const auto* answer = std::get_if<Answer>(&sample)) {
      finish(now, *answer);
    } else if (const auto* contact = std::get_if<Contact>(&sample)) {
      finish(now, *contact);
    } else if (const auto* report = std::get_if<Report>(&sample)) {
      if (report->ago && silences_.empty()) finish(now, *report);
    }
  }

 private:
  template <typename Ending>
  void finish(Instant now, const Ending& ending) {
    hindsight_.observe(now, ending);
    Probe probe{number_++, std::exchange(silences_, {}), now, ending};
    if (const auto& end = hindsight_.ending(); end && end->confirmed && end->outlasted) {
      probe.stall = end->stall;
    }
    owner_.keep(excerpt_, std::move(probe));
  }

  Excerpts& owner_;
  Excerpt& excerpt_;
  Hindsight hindsight_;
  std::vector<std::pair<Instant, Silence>> silences_;
  std::uint64_t number_ = 0;
};

Excerpts::Excerpts(const std::vector<Recording>& recordings, std::optional<Duration> deadline,
                   const Notify& notify, std::size_t most_samples)
    : most_samples_{most_samples} {
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    const auto follow = [&](const Stretch& stretch) {
      excerpts_.push_back(
          {i, stretch, deadline.value_or(stretch.header.deadline), stretch.start.at});
      return std::make_unique<Collector>(*this, excerpts_.back());
    };
    play(recordings[i], follow, notify);
  }
}

bool Excerpts::too_short(const Probe& probe, Duration deadline) const {
  const auto* answer = std::get_if<Answer>(&probe.ending);
  return answer != nullptr &&
         (probe.silences.empty() || answer->delay < std::min(complete_from_, deadline / 2));
}

void Excerpts::keep(Excerpt& excerpt, Probe probe) {
  if (too_short(probe, excerpt.deadline)) return;
  samples_ += probe.silences.size() + 1;
  excerpt.probes.push_back(std::move(probe));
  if (samples_ <= most_samples_ || complete_from_ >= longest_deadline() / 2) return;

  complete_from_ = std::max(2 * late_after, complete_from_ * 3 / 2);
  for (Excerpt& each : excerpts_) {
    std::erase_if(each.probes, [&](const Probe& kept) {
      if (!too_short(kept, each.deadline)) return false;
      samples_ -= kept.silences.size() + 1;
      return true;
    });
  }
}

Score Excerpts::score(const Parameters& parameters, const Selection& selection) const {
  Score score;
  for (const Excerpt& excerpt : excerpts_) {
    const Weights& weights = selection[excerpt.recording];
    if (weights.ranges.empty()) continue;
    Replayer replayer{excerpt.stretch, {parameters, excerpt.deadline}, weights, score};
    const Probe* last = nullptr;
    for (const Probe& probe : excerpt.probes) {
      if (last != nullptr && last->number + 1 != probe.number) {
        pass_healthy_time(replayer, last->ended,
                          probe.silences.empty() ? probe.ended : probe.silences.front().first);
      }
      for (const auto& [at, silence] : probe.silences) replayer.observe(at, silence);
      std::visit([&](const auto& ending) { replayer.observe(probe.ended, ending); }, probe.ending);
      last = &probe;
    }
    if (last != nullptr) pass_healthy_time(replayer, last->ended, excerpt.ended);
    replayer.observe(excerpt.ended, Tick{});
    replayer.end();
  }
  return score;
}

std::vector<Excerpts::WeightedStall> Excerpts::stalls(const Selection& selection) const {
  std::vector<WeightedStall> stalls;
  for (const Excerpt& excerpt : excerpts_) {
    for (const Probe& probe : excerpt.probes) {
      if (!probe.stall) continue;
      const double weight = selection[excerpt.recording].at(probe.ended - probe.stall->length);
      if (weight > 0) stalls.push_back({*probe.stall, excerpt.deadline, weight});
    }
  }
  return stalls;
}

Duration Excerpts::longest_deadline() const {
  Duration longest{};
  for (const Excerpt& excerpt : excerpts_) longest = std::max(longest, excerpt.deadline);
  return longest;
}

Weights::Range Excerpts::extent(std::size_t recording) const {
  Weights::Range extent{.from = Instant::max(), .to = Instant::min()};
  for (const Excerpt& excerpt : excerpts_) {
    if (excerpt.recording != recording) continue;
    extent.from = std::min(extent.from, excerpt.stretch.start.at);
    extent.to = std::max(extent.to, excerpt.ended);
  }
  return extent.from <= extent.to ? extent : Weights::Range{{}, {}};
}

}  // namespace precog::tune
