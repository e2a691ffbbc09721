#pragma once

#include <stdexcept>

namespace precog {

inline void require(bool condition, const char* complaint) {
  if (!condition) throw std::invalid_argument{complaint};
}

}  // namespace precog
