#pragma once

#include <absl/time/time.h>

#include <chrono>
#include <string>

namespace precog {

// Formats a duration without rounding, in the syntax that flags accept: "250ms", "1m30s".
inline std::string format_duration(std::chrono::milliseconds span) {
  return absl::FormatDuration(absl::FromChrono(span));
}

}  // namespace precog
