#include "models/stall_model.h"

#include <algorithm>
#include <format>
#include <utility>

namespace precog::models {
namespace {

// Shares of the deadline. The floor is capped so that a fallback has time to answer. At
// `latest_cut` any stall is cut, because waiting for more certainty would fail the calls already
// waiting.
constexpr double highest_floor = 0.65;
constexpr double latest_cut = 0.85;

const char* activity(const LateProbe& probe) {
  if (probe.exiting()) return ", and the process is exiting";
  switch (probe.current().kind) {
    case StallKind::running:
      return probe.ambiguous() ? ", and the main thread is busy"
                               : ", and the main thread is busy with one task";
    case StallKind::starved: return ", and the main thread is waiting for a CPU";
    case StallKind::sleeping: return ", and the main thread is asleep or paused";
    case StallKind::disk_wait: return ", and the main thread is waiting for a disk";
    case StallKind::stopped: return ", and the process is stopped";
    case StallKind::unknown: break;
  }
  return " on two connections";
}

}  // namespace

void StallModel::assess(Instant now, const LateProbe& probe, Duration expected) {
  if (!probe.confirmed()) return;
  const auto [kind, length] = probe.current();
  const double prior = std::pow(std::clamp(to_seconds(length) / to_seconds(deadline_), 0.0, 1.0),
                                parameters_.tail[std::to_underlying(kind)]);
  const bool certain = probe.exiting() || probe.age() >= deadline_;
  risk_ = certain ? 1 : histories_[std::to_underlying(kind)].risk(now, length, prior, parameters_);

  const bool likely = length >= floor(now, kind, expected) && risk_ >= parameters_.cut_risk;
  // Once made, a cut holds until the probe is answered.
  const bool too_late =
      length >= scaled(deadline_, latest_cut) || probe.age() >= max_probe_deadlines * deadline_;
  if (assessment_ || likely || too_late || probe.exiting()) {
    if (!assessment_) kind_when_cut_ = kind;
    assessment_ = cut(all_calls, probe.exiting() ? "down" : "stall",
                      std::format("no answer for {}{}", describe(probe.age()), activity(probe)));
    assessment_->risk = risk_;
    const Duration total_length =
        std::max(expected, histories_[std::to_underlying(kind)].usual_length(deadline_));
    if (total_length > length && !probe.exiting()) {
      assessment_->ends_in = std::chrono::ceil<std::chrono::milliseconds>(total_length - length);
    }
  }
}

void StallModel::learn(Instant now, const LateProbe::Stall& stall) {
  histories_[std::to_underlying(stall.kind)].learn(now, stall.length, deadline_, parameters_);
  // A stall may change its kind, as when a save first runs and then waits for the disk. Unless the
  // kind under which it was cut learns of it too, it will be cut every time.
  if (assessment_ && kind_when_cut_ != stall.kind && stall.length < deadline_) {
    histories_[std::to_underlying(kind_when_cut_)].learn(now, stall.length, deadline_, parameters_);
  }
}

void StallModel::clear() {
  assessment_.reset();
  risk_ = 0;
}

Duration StallModel::floor(Instant now, StallKind kind, Duration expected) const {
  const StallHistory& history = histories_[std::to_underlying(kind)];
  const auto proven = history.proven_harmless(now, parameters_);
  // A healthy server is never stopped, so a stopped one is cut at once, unless it regularly has
  // short freezes that are not getting longer.
  const bool freezes_regularly = proven.twice > 0s && !history.is_lengthening();
  if (kind == StallKind::stopped && !freezes_regularly) return {};
  Duration harmless = std::max(history.harmless_peak(now, parameters_), proven.longest_alike);
  if (expected < deadline_) harmless = std::max(harmless, expected);
  const Duration with_margin =
      std::max(parameters_.floor, scaled(harmless, parameters_.peak_margin));
  // The cap limits the margin, but not what has itself proved harmless.
  return std::max(std::min(with_margin, scaled(deadline_, highest_floor)), proven.twice);
}

}  // namespace precog::models
