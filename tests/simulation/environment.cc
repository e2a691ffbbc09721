#include "tests/simulation/environment.h"

#include <format>

#include "tests/simulation/network.h"

namespace precog::simulation {

Environment::Environment(std::uint64_t seed) : rng{seed} {
  for (std::size_t index = 0; index < machine_count; ++index) {
    const char* kind = index < host_count ? "host" : index < agent_count ? "relay" : "client";
    machines[index] = {.index = index, .name = std::format("{}-{}", kind, index)};
  }
  for (std::size_t index = 0; index < shard_count; ++index)
    servers[index] = {.host = index / 2,
                      .name = std::format("10.0.0.{}:{}", index / 2, 7000 + index)};
}

void Environment::advance() {
  now += step;
  for (SimulatedServer& server : servers) {
    if (now >= std::max({server.stalled_until, server.down_until, server.frozen_until,
                         server.hiccup_until}))
      server.served_at = now;
  }
  for (const auto& of_agent : streams) {
    for (Stream* stream : of_agent) stream->deliver();
  }
}

}  // namespace precog::simulation
