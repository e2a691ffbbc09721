#pragma once

#include <string_view>

// The causes of verdicts on a set that has more than one primary.
namespace precog {

inline constexpr std::string_view deposed_cause = "deposed";
inline constexpr std::string_view two_primaries_cause = "two_primaries";

}  // namespace precog
