#pragma once

#include <stdexcept>

namespace precog {

// Checks an argument or option that a caller supplied.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument{message};
}

}  // namespace precog
