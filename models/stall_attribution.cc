#include "models/stall_attribution.h"

#include <format>

namespace precog::models {
namespace {

constexpr Duration shown_for = 5s;

const char* cause_of(const LatencyReport& report) {
  const std::string_view event = report.name;
  if (report.is_command || event.ends_with("command")) return "slow_command";
  if (event == "fork") return "fork";
  if (event.starts_with("aof") || event.starts_with("rdb")) return "slow_disk";
  if (event.starts_with("evict")) return "eviction";
  if (event.starts_with("expire")) return "expiry";
  return "stall";
}

}  // namespace

void StallAttribution::observe_stall(Instant now, Duration length) {
  ended_at_ = now;
  length_ = length;
  assessment_.reset();
}

void StallAttribution::observe_report(Instant now, const LatencyReport& report) {
  advance(now);
  // Keep the first report that matches, because the slow log is read first and is the more exact.
  if (!ended_at_ || assessment_ || report.length < length_ / 2) return;
  assessment_ =
      Verdict{.state = State::ok,
              .cause = cause_of(report),
              .evidence = std::format("recovered from a stall of {}: {} took {}", describe(length_),
                                      report.name, describe(report.length))};
}

void StallAttribution::advance(Instant now) {
  if (ended_at_ && now - *ended_at_ >= shown_for) *this = {};
}

}  // namespace precog::models
