#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace precog {

// Calls `job` with each index below `count`, on all cores.
inline void parallel_for(std::size_t count, const std::function<void(std::size_t)>& job) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t index = next++; index < count; index = next++) job(index);
    });
  }
  for (auto& worker : workers) worker.get();
}

}  // namespace precog
