#include "tools/tune/score.h"

#include <algorithm>
#include <ranges>

namespace precog::tune {

std::optional<Duration> Score::Incidents::median_lead() const {
  double left = (count - missed) / 2;
  for (const auto& [lead, weight] : leads) {
    left -= weight;
    if (left <= 0) return lead;
  }
  return std::nullopt;
}

void Score::Incidents::add(const Incidents& other) {
  count += other.count;
  missed += other.missed;
  for (const auto& [lead, weight] : other.leads) leads[lead] += weight;
}

void Score::add(const Incident& incident, Duration deadline, double weight) {
  if (weight <= 0) return;
  Incidents& kind = by_cause[incident.fault.cause];
  kind.count += weight;
  const double lead = to_seconds(incident.lead());
  (incident.missed() ? kind.missed : kind.leads[from_seconds(three_figures(lead))]) += weight;
  if (!incident.fault.is_timeout) return;
  ++tuning_examples;
  timeouts += weight;
  earliness_sum += weight * std::min(lead / to_seconds(deadline), 1.0);
}

void Score::add(const ScoredCut& cut, double weight) {
  if (weight <= 0) return;
  if (cut.right) {
    right_cuts += weight;
    return;
  }
  ++tuning_examples;
  needless_cuts += weight;
  needless_seconds += weight * cut.seconds;
}

void Score::add(const Score& other) {
  shard_days += other.shard_days;
  for (const auto& [cause, kind] : other.by_cause) by_cause[cause].add(kind);
  right_cuts += other.right_cuts;
  needless_cuts += other.needless_cuts;
  needless_seconds += other.needless_seconds;
  for (auto&& [bin, added] : std::views::zip(calibration, other.calibration)) {
    bin.count += added.count;
    bin.risk_sum += added.risk_sum;
    bin.outlasted += added.outlasted;
  }
  timeouts += other.timeouts;
  earliness_sum += other.earliness_sum;
  tuning_examples += other.tuning_examples;
}

Score::Incidents Score::incidents() const {
  Incidents all;
  for (const auto& [cause, kind] : by_cause) all.add(kind);
  return all;
}

double TimeWeights::at(Instant time) const {
  const auto range = std::ranges::find_if(ranges, [&](const Range& candidate) {
    return time >= candidate.from && time < candidate.to;
  });
  return range == ranges.end() ? 0 : range->weight;
}

double TimeWeights::days(Instant from, Instant to) const {
  double seconds = 0;
  for (const Range& range : ranges) {
    const Instant first = std::max(from, range.from);
    const Instant last = std::min(to, range.to);
    if (first < last) seconds += range.weight * to_seconds(last - first);
  }
  return seconds / to_seconds(24h);
}

double three_figures(double value) {
  if (value <= 0) return 0;
  // Scale by a positive power of ten, because negative powers are not exact in floating point.
  const double digits = 2 - std::floor(std::log10(value));
  const double scale = std::pow(10, std::abs(digits));
  return digits >= 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

}  // namespace precog::tune
