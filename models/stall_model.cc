#include "models/stall_model.h"

#include <algorithm>
#include <format>

namespace precog::models {
namespace {

// Shares of the deadline. The floor leaves a fallback time to answer; past the second, waiting for
// more certainty would cost the calls that are already waiting.
constexpr double highest_floor = 0.65;
constexpr double latest_cut = 0.85;

std::size_t index(StallKind kind) { return static_cast<std::size_t>(kind); }

const char* activity(const LateProbe& probe) {
  if (probe.exiting()) return ", and the process is exiting";
  switch (probe.current().kind) {
    case StallKind::running: return ", and the main thread is busy with one task";
    case StallKind::starved: return ", and the main thread is waiting for a CPU";
    case StallKind::sleeping: return ", and the main thread is asleep or paused";
    case StallKind::disk_wait: return ", and the main thread is waiting for a disk";
    case StallKind::stopped: return ", and the process is stopped";
    case StallKind::unknown: break;
  }
  return " on two connections";
}

}  // namespace

void StallModel::judge(Instant now, const LateProbe& probe, Duration expected) {
  if (!probe.confirmed()) return;
  const auto [kind, length] = probe.current();
  const double prior =
      std::pow(to_seconds(length) / to_seconds(deadline_), parameters_.tail[index(kind)]);
  const bool certain = probe.exiting() || probe.age() >= deadline_;
  risk_ = certain ? 1 : histories_[index(kind)].risk(now, length, prior, parameters_);

  const bool likely = length >= floor(now, kind, expected) && risk_ >= parameters_.cut_risk;
  // Once made, a cut stands until the probe is answered.
  const bool too_late =
      length >= scaled(deadline_, latest_cut) || probe.age() >= hopeless * deadline_;
  if (finding_ || likely || too_late || probe.exiting()) {
    finding_ = cut(all_calls, probe.exiting() ? "down" : "stall",
                   std::format("no answer for {}{}", describe(probe.age()), activity(probe)));
    finding_->risk = risk_;
    const Duration whole = std::max(expected, histories_[index(kind)].usual_length(deadline_));
    if (whole > length && !probe.exiting()) {
      finding_->ends_in = std::chrono::ceil<std::chrono::milliseconds>(whole - length);
    }
  }
}

void StallModel::learn(Instant now, const LateProbe::Stall& stall) {
  histories_[index(stall.kind)].learn(now, stall.length, deadline_, parameters_);
}

void StallModel::clear() {
  finding_.reset();
  risk_ = 0;
}

Duration StallModel::floor(Instant now, StallKind kind, Duration expected) const {
  const StallHistory& history = histories_[index(kind)];
  Duration harmless = history.harmless_peak(now, parameters_);
  // No healthy server is ever stopped, so that waits only on a habit of freezes that do not grow.
  const bool is_habit = history.peak_holds() && harmless >= parameters_.floor;
  if (kind == StallKind::stopped && !is_habit) return {};
  if (expected < deadline_) harmless = std::max(harmless, expected);
  return std::min(std::max(parameters_.floor, scaled(harmless, parameters_.peak_margin)),
                  scaled(deadline_, highest_floor));
}

}  // namespace precog::models
