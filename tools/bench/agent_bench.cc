#include "tools/bench/rig.h"

#include "common/time.h"

int main(int argc, char** argv) {
  using namespace precog::bench;
  using namespace std::chrono_literals;
  const Parts parts{
      {"detect", detect},
      {"race", race},
      {"cost", cost},
      {"exhaust", exhaust},
      {"anticipate", anticipate},
      {"forks", foresee_forks},
      {"calm", [&] { calm(argc > 2 ? std::stoi(argv[2]) * 1s : 10min); }},
      {"soak", [&] { soak(argc > 2 ? std::stoi(argv[2]) * 1s : 1h); }},
      {"doctor", doctor},
  };
  return run_part(
      "agent_bench detect|race|cost|exhaust|anticipate|forks|doctor|calm|soak [SECONDS]",
      argc > 1 ? argv[1] : "", parts);
}
