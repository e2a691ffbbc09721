#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace precog {

// To three decimal places, for printing.
inline double rounded(double value) { return std::round(value * 1000) / 1000; }

// Of one value or more: the last of the lowest `share` of them.
template <typename T>
T quantile(std::vector<T> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size() - 1)));
}

// Of one value or more.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at(values.size() / 2) + values.at((values.size() - 1) / 2)) / 2;
}

}  // namespace precog
