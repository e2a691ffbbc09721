#pragma once

#include <cstdint>
#include <string>

namespace precog::bench {

// Gets a path from a loopback port, and returns the size of the answer. Throws unless it is 200.
std::size_t http_get(std::uint16_t port, const std::string& path);

}  // namespace precog::bench
