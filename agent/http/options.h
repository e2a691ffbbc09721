#pragma once

#include <string>

#include "net/address.h"

namespace precog {

struct HttpOptions {
  std::string address;  // Empty means off.
  bool operator==(const HttpOptions&) const = default;
};

// Takes a port or host:port. Throws std::invalid_argument.
Endpoint parse_http_address(std::string_view text);

}  // namespace precog
