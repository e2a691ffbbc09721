#pragma once

#include <stdexcept>

namespace precog::client {

inline void require(bool condition, const char* complaint) {
  if (!condition) throw std::invalid_argument{complaint};
}

}  // namespace precog::client
