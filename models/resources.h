#pragma once

#include <span>

#include "models/assessment.h"
#include "models/resource_usage.h"
#include "models/server_readings.h"

namespace precog::models {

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
  // How far ahead to warn, in spans of the GrowthTracker that sees the growth.
  int spans_ahead = 24;
  // Growth below this share of the limit raises no warning.
  double least_share = 0;
};

std::span<const Resource> resources();
// Measures the resource that has this cause, which must be one of resources().
std::optional<ResourceUsage> measure(std::string_view cause, const ServerReadings& readings);

// The next doubling of the fullest database's hash table.
struct TableDoubling {
  ResourceUsage keys;  // The limit is the number of keys at which the table doubles.
  double bytes = 0;
  double room_at_doubling = 0;  // The bytes that will be free under maxmemory by then.
  double keys_evicted = 0;
};

// The next doubling, if it will take memory past maxmemory. Returns nothing if the larger table
// will fit, or if memory will be full before the table is.
std::optional<TableDoubling> doubling_past_limit(const Info& info);

}  // namespace precog::models
