#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "common/time.h"

namespace precog::proxy {

// A number that one thread changes and any may read. It needs no locked instruction.
class Counter {
 public:
  void add(std::int64_t amount = 1) { set(get() + amount); }
  void set(std::int64_t value) { value_.store(value, std::memory_order_relaxed); }
  std::int64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> value_ = 0;
};

// What one thread has done for one listener. proxy/metrics.cc explains each figure.
struct Stats {
  // Bucket i counts the calls that took up to `shortest_latency` times 2^i. The last has the rest.
  static constexpr Duration shortest_latency = 32us;
  static constexpr std::size_t latency_buckets = 20;

  void note_latency(Duration latency) {
    const auto steps = static_cast<std::uint64_t>((latency - 1us) / shortest_latency);
    latencies[std::min<std::size_t>(std::bit_width(steps), latency_buckets - 1)].add();
    latency_sum_us.add(latency.count());
  }

  Counter clients;
  Counter accepted_clients;
  Counter dropped_clients;
  Counter connections;
  Counter opened_connections;
  Counter calls;
  Counter held_clients;
  Counter held_calls;
  Counter refused_calls;
  Counter unknown_calls;
  Counter latency_sum_us;
  std::array<Counter, latency_buckets> latencies;
};

}  // namespace precog::proxy
