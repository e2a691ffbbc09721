#pragma once

#include <cstdint>
#include <random>

namespace precog::agent {

// Identifies this process among the agents of a fleet. Never 0.
inline std::uint64_t agent_id() {
  static const std::uint64_t id = [] {
    std::random_device random;
    return std::uniform_int_distribution<std::uint64_t>{1}(random);
  }();
  return id;
}

}  // namespace precog::agent
