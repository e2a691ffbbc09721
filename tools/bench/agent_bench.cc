// Measures the agent against real servers, and prints the figures of docs/benchmarks.md.
#include "tools/bench/agent_bench.h"

#include "tools/bench/measure.h"

int main(int argc, char** argv) {
  using namespace precog::bench;
  using namespace std::chrono_literals;
  const Parts parts{
      {"detect", time_detection},
      {"race", compare_with_haproxy},
      {"cost", measure_cost},
      {"exhaust", forecast_exhaustion},
      {"anticipate", forecast_stalls},
      {"forks", forecast_forks},
      {"calm", [&] { count_needless_cuts(argc > 2 ? std::stoi(argv[2]) * 1s : 10min); }},
      {"soak", [&] { soak(argc > 2 ? std::stoi(argv[2]) * 1s : 1h); }},
      {"doctor", time_doctor},
  };
  return run_part(
      "agent_bench detect|race|cost|exhaust|anticipate|forks|doctor|calm|soak [SECONDS]",
      argc > 1 ? argv[1] : "", parts);
}
