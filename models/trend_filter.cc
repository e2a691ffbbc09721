#include "models/trend_filter.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>

namespace precog::models {
namespace {

// The filter averages over about this many readings, whatever their noise.
constexpr double averaged_readings = 5;
constexpr double slope_drift =
    1 / (averaged_readings * averaged_readings * averaged_readings * averaged_readings);
constexpr double outlier_deviations = 3;
constexpr double noise_learning_rate = 0.15;

}  // namespace

void TrendFilter::observe(double reading, double resolution) {
  Eigen::Map<Eigen::Vector2d> state{state_.data()};
  Eigen::Map<Eigen::Matrix2d> covariance{covariance_.data()};
  if (!std::exchange(started_, true)) state << reading, 0;

  const Eigen::Matrix2d step{{1, 1}, {0, 1}};
  const Eigen::Matrix2d drift{{1.0 / 3, 1.0 / 2}, {1.0 / 2, 1}};
  state = step * state;
  covariance = step * covariance * step.transpose() + slope_drift * drift;

  noise_variance_ = std::max(noise_variance_, resolution * resolution);
  const double innovation_variance = covariance(0, 0) + 1;
  const double bound = outlier_deviations * std::sqrt(innovation_variance * noise_variance_);
  const double innovation = std::clamp(reading - state(0), -bound, bound);
  noise_variance_ +=
      noise_learning_rate * (innovation * innovation / innovation_variance - noise_variance_);

  const Eigen::Vector2d gain = covariance.col(0) / innovation_variance;
  state += gain * innovation;
  covariance -= gain * covariance.row(0);
}

double TrendFilter::slope_deviation() const { return std::sqrt(covariance_[3] * noise_variance_); }

}  // namespace precog::models
