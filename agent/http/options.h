#pragma once

#include <string>

namespace precog {

struct HttpOptions {
  std::string address;  // Empty means off.
  bool operator==(const HttpOptions&) const = default;
};

// Throws std::invalid_argument.
void check(const HttpOptions& options);

}  // namespace precog
