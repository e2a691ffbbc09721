#include "models/stall_history.h"

#include <Eigen/Core>
#include <algorithm>

#include "models/sample.h"

namespace precog::models {
namespace {

constexpr double buckets_per_doubling = 6;
constexpr Duration half_life = 1h;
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

}  // namespace

void StallHistory::learn(Instant now, Duration length, Duration deadline,
                         const Parameters& parameters) {
  now = std::max(now, table_.as_of);  // Reports of old stalls may arrive out of order.
  const bool harmless = length < deadline;
  Counts reached{table_.reached.data()};
  Counts outlasted{table_.outlasted.data()};
  const auto kept = static_cast<float>(decay(std::max(now - table_.as_of, {}), half_life));
  reached *= kept;
  outlasted *= kept;
  const int ages = bucket_of(length) + 1;
  reached.head(ages) = reached.head(ages) * kept_per_stall + 1;
  outlasted.head(ages) = outlasted.head(ages) * kept_per_stall + (harmless ? 0.F : 1.F);

  const Duration peak = harmless_peak(now, parameters);
  if (harmless && length >= parameters.floor) peak_is_stable_ = length <= peak;
  if (!harmless) last_long_ = {last_long_[1], length};
  table_.harmless_peak = std::max(peak, harmless ? length : Duration{});
  table_.as_of = now;
}

double StallHistory::risk(Instant now, Duration age, double prior,
                          const Parameters& parameters) const {
  const double kept = decay(std::max(now - table_.as_of, {}), half_life);
  const int bucket = bucket_of(age);
  return (kept * table_.outlasted[bucket] + parameters.prior_weight * prior) /
         (kept * table_.reached[bucket] + parameters.prior_weight);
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
