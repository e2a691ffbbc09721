#include <cstdio>
#include <map>

#include "tools/bench/rig.h"

int main(int argc, char** argv) {
  using namespace precog::bench;
  const std::map<std::string, std::function<void()>> parts{
      {"detect", detect},
      {"race", race},
      {"cost", cost},
      {"exhaust", exhaust},
      {"anticipate", anticipate},
      {"calm", [&] { calm(argc > 2 ? std::stoi(argv[2]) * 1s : 10min); }},
  };
  if (argc < 2 || !parts.contains(argv[1])) {
    std::fputs("usage: agent_bench detect|race|cost|exhaust|anticipate|calm [SECONDS]\n", stderr);
    return 2;
  }
  try {
    parts.at(argv[1])();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "agent_bench: %s\n", error.what());
    return 1;
  }
}
