#include "models/stall_history.h"

#include <Eigen/Core>
#include <algorithm>

#include "models/sample.h"

namespace precog::models {
namespace {

constexpr int buckets_per_doubling = 6;
// Long enough to remember a nightly job over a weekend.
constexpr Duration half_life = std::chrono::weeks{1};
// The least counts that stand for one stall and for two, once they have decayed.
constexpr double seen_once = 0.5;
constexpr double seen_twice = 1.1;
// Each new stall also decays the counts at the ages that it reached, so the last half dozen stalls
// count most and a change of behaviour is learned quickly. Counts at greater ages are unaffected.
constexpr float kept_per_stall = 0.85F;
// Two lengths are similar if they differ by at most this share of the deadline. A rougher estimate
// could not tell a client which calls will be in time.
constexpr double similar_share = 0.25;

using Counts = Eigen::Map<Eigen::Array<float, StallHistory::buckets, 1>>;

int bucket_of(Duration age) {
  const double doublings =
      std::log2(to_seconds(std::max(age, late_after)) / to_seconds(late_after));
  return std::min(static_cast<int>(doublings * buckets_per_doubling), StallHistory::buckets - 1);
}

Duration end_of(int bucket) {
  return scaled(late_after, std::exp2((bucket + 1.0) / buckets_per_doubling));
}

// Counts decay by the hour, because a float would round away the decay between frequent stalls.
double kept_between(Instant from, Instant to) {
  using std::chrono::floor, std::chrono::hours;
  return decay(std::max<Duration>(floor<hours>(to) - floor<hours>(from), {}), half_life);
}

}  // namespace

void StallHistory::learn(Instant now, Duration length, Duration deadline,
                         const Parameters& parameters) {
  now = std::max(now, table_.as_of);  // Reports of old stalls may arrive out of order.
  const bool harmless = length < deadline;
  if (harmless && length >= parameters.floor) {
    // One bucket more is within the error of measurement.
    is_lengthening_ = bucket_of(length) > last_harmless_bucket(now, seen_once) + 1;
  }
  Counts reached{table_.reached.data()};
  Counts outlasted{table_.outlasted.data()};
  const auto kept = static_cast<float>(kept_between(table_.as_of, now));
  reached *= kept;
  outlasted *= kept;
  const int ages = bucket_of(length) + 1;
  reached.head(ages) = reached.head(ages) * kept_per_stall + 1;
  outlasted.head(ages) = outlasted.head(ages) * kept_per_stall + (harmless ? 0.F : 1.F);

  if (!harmless) last_long_ = {last_long_[1], length};
  table_.harmless_peak = std::max(harmless_peak(now, parameters), harmless ? length : Duration{});
  table_.as_of = now;
}

double StallHistory::risk(Instant now, Duration age, double prior,
                          const Parameters& parameters) const {
  const double kept = kept_between(table_.as_of, now);
  const int bucket = bucket_of(age);
  const double outlasted = kept * table_.outlasted[bucket];
  // One harmless stall is left out once the recent peak has passed, or it would delay cuts for
  // days.
  const double left_out = harmless_peak(now, parameters) < age ? 1 : 0;
  const double harmless = std::max(kept * table_.reached[bucket] - outlasted - left_out, 0.0);
  return (outlasted + parameters.prior_weight * prior) /
         (outlasted + harmless + parameters.prior_weight);
}

StallHistory::Proven StallHistory::proven_harmless(Instant now,
                                                   const Parameters& parameters) const {
  const int twice = last_harmless_bucket(now, seen_twice);
  // Stalls under the floor are never cut, so they must not delay the cut of others for days.
  if (twice < bucket_of(parameters.floor)) return {};
  const int once = std::min(last_harmless_bucket(now, seen_once), twice + buckets_per_doubling);
  return {.twice = end_of(twice), .longest_alike = end_of(once)};
}

// The last bucket that at least `count` harmless stalls reached, or -1.
int StallHistory::last_harmless_bucket(Instant now, double count) const {
  const double kept = kept_between(table_.as_of, now);
  int bucket = buckets - 1;
  while (bucket >= 0 && kept * (table_.reached[bucket] - table_.outlasted[bucket]) < count)
    --bucket;
  return bucket;
}

Duration StallHistory::harmless_peak(Instant now, const Parameters& parameters) const {
  return scaled(table_.harmless_peak,
                decay(std::max(now - table_.as_of, {}), parameters.peak_half_life));
}

Duration StallHistory::usual_length(Duration deadline) const {
  const auto [shorter, longer] = std::ranges::minmax(last_long_);
  return longer - shorter <= scaled(deadline, similar_share) ? longer : Duration{};
}

}  // namespace precog::models
