#pragma once

#include <atomic>
#include <cstdint>

namespace precog::agent {

// How alerts to one kind of destination have fared.
struct Delivery {
  const char* name;
  std::atomic<std::int64_t> sent = 0;
  std::atomic<std::int64_t> failures = 0;
  std::atomic<std::int64_t> dropped = 0;
  std::atomic<std::int64_t> failing = 0;  // Destinations whose last attempt failed.
};

// Written by the alerts and read by the monitor. It outlives both.
struct Deliveries {
  Delivery alertmanager{"alertmanager"};
  Delivery webhook{"webhook"};
};

}  // namespace precog::agent
