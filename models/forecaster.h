#pragma once

#include "models/bursts.h"
#include "models/resources.h"

namespace precog::models {

// Watches one resource: warns early of its exhaustion, and cuts in the last moment.
class Forecaster {
 public:
  explicit Forecaster(const Resource& resource) : resource_{&resource} {}

  void observe(Instant now, const Readings& readings) {
    observe(now, resource_->measure(readings));
  }
  // For a resource that is not a shard's, and so is measured by the caller.
  void observe(Instant now, std::optional<Usage> usage);
  const Assessment& finding() const { return finding_; }

 private:
  // A cut stops the growth that signalled it, so it has to outlive that signal.
  struct Latch {
    double released_below = 0;
    double renewed_above = 0;
    Instant cuts_until{};
  };

  std::optional<Forecast> nearest_forecast(Instant now, Usage usage) const;
  std::optional<Forecast> imminent(Instant now, Usage usage) const;
  void update_latch(Instant now, Usage usage, bool triggered);
  std::string evidence(Usage usage, const std::optional<Forecast>& forecast) const;

  const Resource* resource_;
  std::array<Horizon, 3> horizons_{Horizon{2500ms}, Horizon{30s}, Horizon{10min}};
  Bursts bursts_;
  bool measured_ = false;
  double last_level_ = 0;
  int rises_in_a_row_ = 0;
  std::optional<Latch> latch_;
  Instant warns_until_{};
  Assessment finding_;
};

}  // namespace precog::models
