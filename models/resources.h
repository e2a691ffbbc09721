#pragma once

#include <span>

#include "models/assessment.h"
#include "models/resource_usage.h"
#include "models/server_readings.h"

namespace precog::models {

// A resource is nearly full from this share of its limit.
inline constexpr double nearly_full = 0.9;

// Something that a shard can run out of.
struct Resource {
  enum class AtLimit : std::uint8_t { refuses, warns, nothing };

  const char* cause;
  const char* subject;  // As in "<subject>: 950 of 1000".
  // Returns nothing if the resource is unknown or unlimited, or frees itself, as by eviction.
  std::optional<ResourceUsage> (*measure)(const ServerReadings&);
  std::string (*format)(double amount);
  Scopes scopes;  // What to cut. If empty, the resource only warns.
  AtLimit at_limit = AtLimit::warns;
  // If set, being nearly full for this long raises a warning, whether or not the level is rising.
  std::optional<Duration> warns_nearly_full_after;
  // How far ahead to warn, in spans of the GrowthTracker that sees the growth.
  int spans_ahead = 24;
  // Growth below this share of the limit raises no warning.
  double least_share = 0;
};

std::span<const Resource> resources();
// Measures the resource that has this cause, which must be one of resources().
std::optional<ResourceUsage> measure(std::string_view cause, const ServerReadings& readings);

}  // namespace precog::models
