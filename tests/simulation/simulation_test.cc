#include <rapidcheck/detail/Configuration.h>

#include <catch2/catch.hpp>

#include <print>

#include "tests/simulation/world.h"

namespace precog::simulation {

// RC_PARAMS gives the first seed, and one world is run for every ten cases that it asks for.
TEST_CASE("engines, relays and clients keep the design's promises through any faults") {
  const auto& asked = rc::detail::configuration().testParams;
  const int worlds = (asked.maxSuccess + 9) / 10;
  Tally tally;
  for (std::uint64_t seed = asked.seed; seed < asked.seed + worlds; ++seed) {
    World world{seed, tally};
    try {
      world.run();
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what() << "\nRC_PARAMS=\"seed=" << seed << " max_success=1\" repeats it:\n"
                              << world.story());
    }
  }
  for (const auto& [event, count] : tally) std::printf("%10ld %s\n", count, event.c_str());
  if (worlds < 10) return;
  for (const char* event :
       {"detected cuts", "forecast cuts", "cuts by a relay", "lapsed leases", "changes of epoch",
        "calls against an ok, by the breaker", "calls turned away by a forecast",
        "calls turned away by a ramp", "steps for which a call was held"}) {
    CAPTURE(event);
    CHECK(tally[event] > 0);
  }
}

}  // namespace precog::simulation
