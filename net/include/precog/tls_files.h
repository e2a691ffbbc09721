#pragma once

#include <string>

namespace precog {

// Paths of PEM files. The server's certificate and name are always verified.
struct TlsFiles {
  std::string ca;           // Empty means the system's authorities.
  std::string certificate;  // With `key`, for servers that ask clients for one.
  std::string key;
  bool operator==(const TlsFiles&) const = default;
};

}  // namespace precog
