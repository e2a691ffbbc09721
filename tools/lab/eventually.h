#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "common/clock.h"

namespace precog::lab {

// Polls until `condition` holds. The default timeout is long, since only a failing test reaches it.
template <typename Condition>
bool eventually(Condition condition, std::chrono::milliseconds timeout = 20s) {
  const auto deadline = clock_now() + timeout;
  while (!condition()) {
    if (clock_now() >= deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

// For set-up steps: throws std::runtime_error, naming `what`, if the condition never holds.
template <typename Condition>
void await(const std::string& what, Condition condition) {
  if (!eventually(condition, 60s)) {
    throw std::runtime_error{"gave up waiting for " + what};
  }
}

}  // namespace precog::lab
