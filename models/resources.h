#pragma once

#include <span>

#include "models/assessment.h"
#include "models/horizon.h"
#include "models/readings.h"

namespace precog::models {

// Something that a shard can run out of.
struct Resource {
  enum class AtLimit : std::uint8_t { refuses, warns, nothing };

  const char* cause;
  const char* subject;  // As in "<subject>: 950 of 1000".
  // Nothing when the resource is unknown, unlimited, or frees itself.
  std::optional<Usage> (*measure)(const Readings&);
  std::string (*print)(double amount);
  Scopes scopes;  // What to cut. With none, it only warns.
  AtLimit at_limit = AtLimit::warns;
  // How far ahead to warn, in spans of the horizon that sees the climb.
  int spans_ahead = 24;
  // A climb below this share of the limit is not worth a warning.
  double least_share = 0;
};

std::span<const Resource> resources();
// As the forecaster of this cause sees it.
std::optional<Usage> measure(std::string_view cause, const Readings& readings);

// The next doubling of the fullest database's hash table.
struct Doubling {
  Usage keys;  // Against the number at which it comes.
  double bytes = 0;
  double room_then = 0;  // Under maxmemory.
  double keys_displaced = 0;
};

// Nothing if the larger table will fit, or if memory fills before it is needed.
std::optional<Doubling> doubling_past_limit(const Info& info);

std::string print_count(double amount);
std::string print_time(double seconds);

}  // namespace precog::models
