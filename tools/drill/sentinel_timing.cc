#include "tools/drill/sentinel_timing.h"

#include <cmath>
#include <csignal>
#include <format>

#include "common/clock.h"
#include "tools/drill/scenario.h"
#include "tools/drill/scoring.h"
#include "tools/lab/sentinel_set.h"

namespace precog::drill {

ScenarioResult time_sentinel(int down_after_ms, std::uint32_t seed) {
  constexpr std::size_t freezes = 7;
  // A quorum of two, which one Sentinel never reaches, keeps it from starting failovers.
  lab::SentinelSet set{{.replicas = 0,
                        .sentinels = 1,
                        .quorum = 2,
                        .down_after = std::chrono::milliseconds{down_after_ms}}};
  lab::RedisServer& shard = set.primary();

  ScenarioRandom random{seed};
  std::vector<ScenarioResult> repeats;
  for (std::size_t tried = 0; repeats.size() < freezes && tried < 4 * freezes; ++tried) {
    pause_until(clock_now() + random.between(400ms, 600ms));
    auto events = set.sentinel().connect();
    events.call({"SUBSCRIBE", "+sdown"});
    const Instant frozen = clock_now();
    shard.process().signal(SIGSTOP);
    // No event comes if Sentinel had already marked the healthy server down, as happens at short
    // settings.
    if (events.receive(frozen + from_ms(down_after_ms) + 2s)) {
      repeats.emplace_back().set_detection_ms(std::round(to_milliseconds(clock_now() - frozen)));
    }
    shard.process().signal(SIGCONT);
  }
  if (repeats.empty()) throw std::runtime_error{"Sentinel never noticed a frozen server"};
  ScenarioResult result = summarise(repeats);
  result.set_scenario("freeze");
  result.set_arm("sentinel");
  result.set_setting(std::format("down-after={}", down_after_ms));
  result.set_seed(seed);
  return result;
}

}  // namespace precog::drill
