#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace precog {

// Rounds to three decimal places, for printing.
inline double rounded(double value) { return std::round(value * 1000) / 1000; }

// The value at `share` (0 to 1) of the sorted order, without interpolation. `values` must not be
// empty.
template <typename T>
T quantile(std::vector<T> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size() - 1)));
}

// `values` must not be empty.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at(values.size() / 2) + values.at((values.size() - 1) / 2)) / 2;
}

}  // namespace precog
