#pragma once

#include <array>

namespace precog::models {

// A Kalman filter for the level and slope of evenly spaced readings. It estimates their noise and
// clips outliers, so a jump is accepted only as more readings confirm it. Slopes are per reading.
class TrendFilter {
 public:
  // `resolution` is the least noise to assume.
  void observe(double reading, double resolution);

  double slope() const { return state_[1]; }
  double slope_deviation() const;

 private:
  bool started_ = false;
  std::array<double, 2> state_{};
  std::array<double, 4> covariance_{1, 0, 0, 0.01};  // In units of the noise's variance.
  double noise_variance_ = 0;
};

}  // namespace precog::models
