#pragma once

#include <string>
#include <string_view>

namespace precog::agent {

// Like printable(), with backslashes doubled so that different bytes never give the same result.
std::string legible(std::string_view bytes);

}  // namespace precog::agent
