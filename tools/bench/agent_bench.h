#pragma once

#include <chrono>

namespace precog::bench {

// The benchmarks of the agent. Each prints its rows.
void time_detection();
void compare_with_haproxy();
void measure_cost();
void count_needless_cuts(std::chrono::seconds duration);
void soak(std::chrono::seconds duration);
void time_doctor();
void forecast_exhaustion();
void forecast_stalls();
void forecast_forks();

}  // namespace precog::bench
