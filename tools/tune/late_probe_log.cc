#include "tools/tune/late_probe_log.h"

#include <algorithm>
#include <list>

#include "common/parallel_for.h"

namespace precog::tune {
namespace {

using namespace models;

// The lowest floor that is searched.
constexpr Duration shortest_cut = 4ms;

}  // namespace

class LateProbeLog::Collector final : public SegmentConsumer {
 public:
  Collector(LateProbeLog& owner, SegmentLog& log)
      : owner_{owner}, log_{log}, ground_truth_{log.deadline} {
    for (const Sample& sample : log.segment.initial_samples) {
      ground_truth_.observe(log.ended, sample);
    }
    // Keep only the connection status. Other samples would stay in force forever, because their
    // updates are not kept.
    std::erase_if(log.segment.initial_samples, [](const Sample& sample) {
      return !std::holds_alternative<ConnectionStatus>(sample);
    });
  }

  void observe(Instant now, const Sample& sample) override {
    log_.ended = now;
    if (const auto* pending = std::get_if<ProbePending>(&sample)) {
      ground_truth_.observe(now, sample);
      // At twice the deadline every probe has been cut, so later samples change nothing.
      if (pending->age < 2 * log_.deadline) probe_.pending_samples.emplace_back(now, *pending);
    } else if (const auto* reply = std::get_if<ProbeReply>(&sample)) {
      finish(now, *reply);
    } else if (const auto* status = std::get_if<ConnectionStatus>(&sample)) {
      finish(now, *status);
    } else if (const auto* report = std::get_if<LatencyReport>(&sample)) {
      if (report->ago && probe_.pending_samples.empty()) finish(now, *report);
    }
  }

 private:
  template <typename LastSample>
  void finish(Instant now, const LastSample& last_sample) {
    ground_truth_.observe(now, last_sample);
    probe_.ended = now;
    probe_.last_sample = last_sample;
    const auto& end = ground_truth_.probe_outcome();
    probe_.stall =
        end && end->confirmed && end->outlasted ? std::optional{end->stall} : std::nullopt;
    if (!owner_.too_short(probe_, log_.deadline)) owner_.keep(log_, probe_);
    probe_.pending_samples.clear();
    ++probe_.number;
  }

  LateProbeLog& owner_;
  SegmentLog& log_;
  GroundTruth ground_truth_;
  Probe probe_;  // The probe that is late now.
};

// Replays the late probes of one segment through the engine, a stage at a time.
class LateProbeLog::StagedReplay {
 public:
  StagedReplay(const SegmentLog& log, const Parameters& parameters, const TimeWeights& weights,
               Score& score)
      : log_{log}, replayer_{log.segment, {parameters, log.deadline}, weights, score} {}

  void play_stage(std::size_t stage) {
    const auto& probes = log_.probes;
    for (; next_ < probes.size() * stage / stages; ++next_) {
      const Probe& probe = probes[next_];
      if (next_ > 0 && probes[next_ - 1].number + 1 != probe.number) {
        pass_healthy_time(probe.pending_samples.empty() ? probe.ended
                                                        : probe.pending_samples.front().first);
      }
      for (const auto& [at, pending] : probe.pending_samples) replayer_.observe(at, pending);
      std::visit([&](const auto& last_sample) { replayer_.observe(probe.ended, last_sample); },
                 probe.last_sample);
    }
    if (stage < stages) return;
    if (next_ > 0) pass_healthy_time(log_.ended);
    replayer_.observe(log_.ended, Tick{});
    replayer_.end();
  }

 private:
  // Stands in for the healthy samples that were dropped: feeds the engine punctual probes until any
  // cut has lifted.
  void pass_healthy_time(Instant until) {
    constexpr int most_ticks = 30;
    Instant now = std::min(log_.probes[next_ - 1].ended + 5ms, until);
    replayer_.observe(now, ProbeReply{});
    for (int tick = 0; tick < most_ticks && replayer_.verdict().state == State::cut; ++tick) {
      now += tick_interval;
      if (now >= until) return;
      replayer_.observe(now, Tick{.answered = true});
    }
  }

  const SegmentLog& log_;
  Replayer replayer_;
  std::size_t next_ = 0;
};

LateProbeLog::LateProbeLog(const std::vector<Recording>& recordings,
                           std::optional<Duration> deadline, const Notify& notify,
                           std::size_t most_samples)
    : most_samples_{most_samples}, by_recording_(recordings.size()) {
  const Notify notify_locked = [&](const std::string& line) {
    const std::lock_guard lock{mutex_};
    notify(line);
  };
  parallel_for(recordings.size(), [&](std::size_t i) {
    const auto make_consumer = [&](const Segment& segment) {
      const std::lock_guard lock{mutex_};
      by_recording_[i].push_back(
          {segment, deadline.value_or(segment.header.deadline), segment.start.at});
      SegmentLog& log = by_recording_[i].back();
      longest_deadline_ = std::max(longest_deadline_, log.deadline);
      drop_shortest();
      return std::make_unique<Collector>(*this, log);
    };
    read_recording(recordings[i], make_consumer, notify_locked);
  });
}

bool LateProbeLog::too_short(const Probe& probe, Duration deadline) const {
  // A stopped process has no floor, so even its shortest stall may be cut.
  const bool is_stopped = probe.stall && probe.stall->kind == StallKind::stopped;
  if (is_stopped && complete_from() <= shortest_cut) return false;
  const auto* reply = std::get_if<ProbeReply>(&probe.last_sample);
  return reply != nullptr &&
         (probe.pending_samples.empty() || reply->delay < std::min(complete_from(), deadline / 2));
}

void LateProbeLog::keep(SegmentLog& log, const Probe& probe) {
  const std::lock_guard lock{mutex_};
  // Another thread may have raised the limit.
  if (too_short(probe, log.deadline)) return;
  samples_ += probe.pending_samples.size() + 1;
  log.probes.push_back(probe);
  drop_shortest();
}

// Drops the shortest probes until the rest fit. The final result does not depend on the order in
// which the probes arrived.
void LateProbeLog::drop_shortest() {
  while (complete_from() < longest_deadline_ / 2 &&
         samples_ > most_samples_ / (complete_from() < shortest_cut ? 10 : 1)) {
    complete_from_ = std::max(shortest_cut, complete_from() * 3 / 2);
    for (auto& segments : by_recording_) {
      for (SegmentLog& log : segments) {
        std::erase_if(log.probes, [&](const Probe& kept) {
          if (!too_short(kept, log.deadline)) return false;
          samples_ -= kept.pending_samples.size() + 1;
          return true;
        });
      }
    }
  }
}

Score LateProbeLog::score(const Parameters& parameters, const RecordingWeights& selection,
                          const std::function<bool(const Score&)>& carry_on) const {
  Score score;
  std::list<StagedReplay> replays;
  for (std::size_t i = 0; i < by_recording_.size(); ++i) {
    if (selection[i].ranges.empty()) continue;
    for (const SegmentLog& log : by_recording_[i]) {
      replays.emplace_back(log, parameters, selection[i], score);
    }
  }
  for (std::size_t stage = 1; stage <= stages; ++stage) {
    for (StagedReplay& staged : replays) staged.play_stage(stage);
    if (carry_on && !carry_on(score)) break;
  }
  return score;
}

std::vector<LateProbeLog::WeightedStall> LateProbeLog::stalls(
    const RecordingWeights& selection) const {
  std::vector<WeightedStall> stalls;
  for (std::size_t i = 0; i < by_recording_.size(); ++i) {
    for (const SegmentLog& log : by_recording_[i]) {
      for (const Probe& probe : log.probes) {
        if (!probe.stall) continue;
        const double weight = selection[i].at(probe.ended - probe.stall->length);
        if (weight > 0) stalls.push_back({*probe.stall, log.deadline, weight});
      }
    }
  }
  return stalls;
}

TimeWeights::Range LateProbeLog::extent(std::size_t recording) const {
  TimeWeights::Range extent{.from = Instant::max(), .to = Instant::min()};
  for (const SegmentLog& log : by_recording_[recording]) {
    extent.from = std::min(extent.from, log.segment.start.at);
    extent.to = std::max(extent.to, log.ended);
  }
  return extent.from <= extent.to ? extent : TimeWeights::Range{{}, {}};
}

}  // namespace precog::tune
