#include "tools/tune/excerpts.h"

#include <algorithm>
#include <list>

#include "tools/tune/parallel.h"

namespace precog::tune {
namespace {

using namespace models;

// The lowest floor that is searched.
constexpr Duration shortest_cut = 4ms;

}  // namespace

class Excerpts::Collector final : public Follower {
 public:
  Collector(Excerpts& owner, Excerpt& excerpt)
      : owner_{owner}, excerpt_{excerpt}, ground_truth_{excerpt.deadline} {
    for (const Sample& sample : excerpt.stretch.standing)
      ground_truth_.observe(excerpt.ended, sample);
    // Readings would never be renewed.
    std::erase_if(excerpt.stretch.standing, [](const Sample& sample) {
      return !std::holds_alternative<ConnectionStatus>(sample);
    });
  }

  void observe(Instant now, const Sample& sample) override {
    excerpt_.ended = now;
    if (const auto* silence = std::get_if<ProbePending>(&sample)) {
      ground_truth_.observe(now, sample);
      // By then all is decided.
      if (silence->age < 2 * excerpt_.deadline) probe_.silences.emplace_back(now, *silence);
    } else if (const auto* answer = std::get_if<ProbeReply>(&sample)) {
      finish(now, *answer);
    } else if (const auto* contact = std::get_if<ConnectionStatus>(&sample)) {
      finish(now, *contact);
    } else if (const auto* report = std::get_if<Report>(&sample)) {
      if (report->ago && probe_.silences.empty()) finish(now, *report);
    }
  }

 private:
  template <typename Ending>
  void finish(Instant now, const Ending& ending) {
    ground_truth_.observe(now, ending);
    probe_.ended = now;
    probe_.ending = ending;
    const auto& end = ground_truth_.ending();
    probe_.stall =
        end && end->confirmed && end->outlasted ? std::optional{end->stall} : std::nullopt;
    if (!owner_.too_short(probe_, excerpt_.deadline)) owner_.keep(excerpt_, probe_);
    probe_.silences.clear();
    ++probe_.number;
  }

  Excerpts& owner_;
  Excerpt& excerpt_;
  GroundTruth ground_truth_;
  Probe probe_;  // The one under way.
};

// One excerpt, on its way through the engine.
class Excerpts::Rehearsal {
 public:
  Rehearsal(const Excerpt& excerpt, const Parameters& parameters, const Weights& weights,
            Score& score)
      : excerpt_{excerpt},
        replayer_{excerpt.stretch, {parameters, excerpt.deadline}, weights, score} {}

  void play_stage(std::size_t stage) {
    const auto& probes = excerpt_.probes;
    for (; next_ < probes.size() * stage / stages; ++next_) {
      const Probe& probe = probes[next_];
      if (next_ > 0 && probes[next_ - 1].number + 1 != probe.number) {
        pass_healthy_time(probe.silences.empty() ? probe.ended : probe.silences.front().first);
      }
      for (const auto& [at, silence] : probe.silences) replayer_.observe(at, silence);
      std::visit([&](const auto& ending) { replayer_.observe(probe.ended, ending); }, probe.ending);
    }
    if (stage < stages) return;
    if (next_ > 0) pass_healthy_time(excerpt_.ended);
    replayer_.observe(excerpt_.ended, Tick{});
    replayer_.end();
  }

 private:
  // Tells the engine that probes were on time since the last, for as long as that can change its
  // mind.
  void pass_healthy_time(Instant until) {
    constexpr int most_ticks = 30;
    Instant now = std::min(excerpt_.probes[next_ - 1].ended + 5ms, until);
    replayer_.observe(now, ProbeReply{});
    for (int tick = 0; tick < most_ticks && replayer_.verdict().state == State::cut; ++tick) {
      now += tick_interval;
      if (now >= until) return;
      replayer_.observe(now, Tick{.answered = true});
    }
  }

  const Excerpt& excerpt_;
  Replayer replayer_;
  std::size_t next_ = 0;
};

Excerpts::Excerpts(const std::vector<Recording>& recordings, std::optional<Duration> deadline,
                   const Notify& notify, std::size_t most_samples)
    : most_samples_{most_samples}, by_recording_(recordings.size()) {
  const Notify notify_alone = [&](const std::string& line) {
    const std::lock_guard lock{mutex_};
    notify(line);
  };
  in_parallel(recordings.size(), [&](std::size_t i) {
    const auto follow = [&](const Stretch& stretch) {
      const std::lock_guard lock{mutex_};
      by_recording_[i].push_back(
          {stretch, deadline.value_or(stretch.header.deadline), stretch.start.at});
      Excerpt& excerpt = by_recording_[i].back();
      longest_deadline_ = std::max(longest_deadline_, excerpt.deadline);
      thin();
      return std::make_unique<Collector>(*this, excerpt);
    };
    play(recordings[i], follow, notify_alone);
  });
}

bool Excerpts::too_short(const Probe& probe, Duration deadline) const {
  // A freeze has no floor, so even the shortest may be cut.
  const bool is_freeze = probe.stall && probe.stall->kind == StallKind::stopped;
  if (is_freeze && complete_from() <= shortest_cut) return false;
  const auto* answer = std::get_if<ProbeReply>(&probe.ending);
  return answer != nullptr &&
         (probe.silences.empty() || answer->delay < std::min(complete_from(), deadline / 2));
}

void Excerpts::keep(Excerpt& excerpt, const Probe& probe) {
  const std::lock_guard lock{mutex_};
  if (too_short(probe, excerpt.deadline)) return;  // Another thread may have just made it so.
  samples_ += probe.silences.size() + 1;
  excerpt.probes.push_back(probe);
  thin();
}

// What is left in the end does not depend on the order in which the probes came.
void Excerpts::thin() {
  while (complete_from() < longest_deadline_ / 2 &&
         samples_ > most_samples_ / (complete_from() < shortest_cut ? 10 : 1)) {
    complete_from_ = std::max(shortest_cut, complete_from() * 3 / 2);
    for (auto& excerpts : by_recording_) {
      for (Excerpt& excerpt : excerpts) {
        std::erase_if(excerpt.probes, [&](const Probe& kept) {
          if (!too_short(kept, excerpt.deadline)) return false;
          samples_ -= kept.silences.size() + 1;
          return true;
        });
      }
    }
  }
}

Score Excerpts::score(const Parameters& parameters, const Selection& selection,
                      const std::function<bool(const Score&)>& carry_on) const {
  Score score;
  std::list<Rehearsal> rehearsals;
  for (std::size_t i = 0; i < by_recording_.size(); ++i) {
    if (selection[i].ranges.empty()) continue;
    for (const Excerpt& excerpt : by_recording_[i]) {
      rehearsals.emplace_back(excerpt, parameters, selection[i], score);
    }
  }
  for (std::size_t stage = 1; stage <= stages; ++stage) {
    for (Rehearsal& rehearsal : rehearsals) rehearsal.play_stage(stage);
    if (carry_on && !carry_on(score)) break;
  }
  return score;
}

std::vector<Excerpts::WeightedStall> Excerpts::stalls(const Selection& selection) const {
  std::vector<WeightedStall> stalls;
  for (std::size_t i = 0; i < by_recording_.size(); ++i) {
    for (const Excerpt& excerpt : by_recording_[i]) {
      for (const Probe& probe : excerpt.probes) {
        if (!probe.stall) continue;
        const double weight = selection[i].at(probe.ended - probe.stall->length);
        if (weight > 0) stalls.push_back({*probe.stall, excerpt.deadline, weight});
      }
    }
  }
  return stalls;
}

Weights::Range Excerpts::extent(std::size_t recording) const {
  Weights::Range extent{.from = Instant::max(), .to = Instant::min()};
  for (const Excerpt& excerpt : by_recording_[recording]) {
    extent.from = std::min(extent.from, excerpt.stretch.start.at);
    extent.to = std::max(extent.to, excerpt.ended);
  }
  return extent.from <= extent.to ? extent : Weights::Range{{}, {}};
}

}  // namespace precog::tune
