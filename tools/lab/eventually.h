#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "common/clock.h"

namespace precog::lab {

// Polls until `condition` holds. The default timeout is generous: it only bounds a failure.
template <typename Condition>
bool eventually(Condition condition, std::chrono::milliseconds timeout = std::chrono::seconds{20}) {
  const auto deadline = clock_now() + timeout;
  while (!condition()) {
    if (clock_now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return true;
}

// For setting up, where nothing can go on without it.
template <typename Condition>
void await(const std::string& what, Condition condition) {
  if (!eventually(condition, std::chrono::seconds{60})) {
    throw std::runtime_error{"gave up waiting for " + what};
  }
}

}  // namespace precog::lab
