#pragma once

#include <chrono>
#include <string_view>

// The constants of precog/v1/control.proto.
namespace precog {

inline constexpr std::string_view drain_cause = "drain";
inline constexpr std::chrono::hours longest_drain{1};
inline constexpr std::chrono::hours longest_suspension{24};

}  // namespace precog
