#include "models/quantity_text.h"

#include <format>

namespace precog::models {

std::string describe(Duration duration) {
  const double seconds = to_seconds(duration);
  if (duration < 1s) return std::format("{:.0f} ms", seconds * 1000);
  if (duration < 10s) return std::format("{:.1f} s", seconds);
  if (duration < 2min) return std::format("{:.0f} s", seconds);
  if (duration < 2h) return std::format("{:.0f} min", seconds / 60);
  return std::format("{:.1f} h", seconds / 3600);
}

std::string describe_bytes(double bytes) {
  constexpr double megabyte = 1 << 20;
  if (bytes < 1024 * megabyte) return std::format("{:.1f} MB", bytes / megabyte);
  return std::format("{:.2f} GB", bytes / megabyte / 1024);
}

std::string describe_count(double amount) { return std::format("{:.0f}", amount); }
std::string describe_seconds(double seconds) { return describe(from_seconds(seconds)); }

}  // namespace precog::models
