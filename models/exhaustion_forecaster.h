#pragma once

#include "models/burst_tracker.h"
#include "models/growth_tracker.h"
#include "models/resources.h"

namespace precog::models {

// Forecasts the exhaustion of one resource. It warns early, and cuts just before the limit.
class ExhaustionForecaster {
 public:
  explicit ExhaustionForecaster(const Resource& resource) : resource_{&resource} {}

  void observe(Instant now, const ServerReadings& readings) {
    observe(now, resource_->measure(readings));
  }
  // For a resource that does not belong to a shard, and that the caller measures.
  void observe(Instant now, std::optional<ResourceUsage> usage);
  void reset() { *this = ExhaustionForecaster{*resource_}; }
  const Assessment& assessment() const { return assessment_; }

 private:
  // Holds a cut after the forecast has cleared, since the cut itself stops the growth that caused
  // it. The two levels are shares of the limit.
  struct Latch {
    double released_below = 0;
    double renewed_above = 0;
    Instant cuts_until{};
  };

  std::optional<Forecast> nearest_forecast(Instant now, ResourceUsage usage) const;
  std::optional<Forecast> imminent(Instant now, ResourceUsage usage) const;
  void update_latch(Instant now, ResourceUsage usage, bool triggered);
  void update_nearly_full(Instant now, ResourceUsage usage);
  bool stays_nearly_full(Instant now) const;
  std::string evidence(ResourceUsage usage, const std::optional<Forecast>& forecast) const;

  const Resource* resource_;
  std::array<GrowthTracker, 3> trackers_{GrowthTracker{2500ms}, GrowthTracker{30s},
                                         GrowthTracker{10min}};
  BurstTracker bursts_;
  bool measured_ = false;
  double last_level_ = 0;
  int rises_in_a_row_ = 0;
  std::optional<Latch> latch_;
  std::optional<Instant> nearly_full_since_;
  Instant warns_until_{};
  Assessment assessment_;
};

}  // namespace precog::models
