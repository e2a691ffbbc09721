#pragma once

#include <atomic>
#include <cstdint>

namespace precog::agent {

// Counts the messages to one kind of destination.
struct DeliveryCounters {
  const char* name;
  std::atomic<std::int64_t> sent = 0;
  std::atomic<std::int64_t> failures = 0;
  std::atomic<std::int64_t> dropped = 0;
  std::atomic<std::int64_t> failing = 0;  // Destinations whose last attempt failed.
};

// Written by the alerter and read by the status server. It outlives both.
struct DeliveryStats {
  DeliveryCounters alertmanager{"alertmanager"};
  DeliveryCounters webhook{"webhook"};
};

}  // namespace precog::agent
