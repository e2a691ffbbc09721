#include "tools/tune/score.h"

#include <algorithm>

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
  if (!incident.fault.is_silence) return;
  ++lessons;
  silences += weight;
  earliness_sum += weight * std::min(lead / to_seconds(deadline), 1.0);
}

void Score::add(const Cut& cut, double weight) {
  if (weight <= 0) return;
  if (cut.right) {
    right_cuts += weight;
    return;
  }
  ++lessons;
  needless_cuts += weight;
  needless_seconds += weight * cut.seconds;
}

void Score::add(const Score& other) {
  shard_days += other.shard_days;
  for (const auto& [cause, kind] : other.by_cause) by_cause[cause].add(kind);
  right_cuts += other.right_cuts;
  needless_cuts += other.needless_cuts;
  needless_seconds += other.needless_seconds;
  for (std::size_t i = 0; i < calibration.size(); ++i) {
    calibration[i].count += other.calibration[i].count;
    calibration[i].risk_sum += other.calibration[i].risk_sum;
    calibration[i].outlasted += other.calibration[i].outlasted;
  }
  silences += other.silences;
  earliness_sum += other.earliness_sum;
  lessons += other.lessons;
}

Score::Incidents Score::incidents() const {
  Incidents all;
  for (const auto& [cause, kind] : by_cause) all.add(kind);
  return all;
}

double Weights::at(Instant time) const {
  const auto range = std::ranges::find_if(ranges, [&](const Range& candidate) {
    return time >= candidate.from && time < candidate.to;
  });
  return range == ranges.end() ? 0 : range->weight;
}

double Weights::days(Instant from, Instant to) const {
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
  // Only whole powers of ten are exact.
  const double digits = 2 - std::floor(std::log10(value));
  const double scale = std::pow(10, std::abs(digits));
  return digits >= 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

}  // namespace precog::tune
