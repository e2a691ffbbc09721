#include <rapidcheck/detail/Configuration.h>

#include <catch2/catch.hpp>

#include <print>

#include "tests/simulation/comparison.h"
#include "tests/simulation/world.h"

namespace precog::simulation {

namespace {

// Runs seeds 1 to 10 by default, so every run is the same. RC_PARAMS can give another first seed,
// and one scenario is run for every ten cases that it asks for. Each of `events` must happen.
template <typename Scenario>
void run_seeds(std::initializer_list<const char*> events) {
  const auto& asked = rc::detail::configuration().testParams;
  const int worlds = (asked.maxSuccess + 9) / 10;
  std::println("seeds {} to {}", asked.seed, asked.seed + worlds - 1);
  EventCounts counts;
  for (std::uint64_t seed = asked.seed; seed < asked.seed + worlds; ++seed) {
    Scenario world{seed, counts};
    try {
      world.run();
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what() << "\nRC_PARAMS=\"seed=" << seed << " max_success=1\" repeats it:\n"
                              << world.fault_log());
    }
  }
  for (const auto& [event, count] : counts) std::println("{:10} {}", count, event);
  if (worlds < 10) return;
  for (const char* event : events) {
    CAPTURE(event);
    CHECK(counts[event] > 0);
  }
}

}  // namespace

TEST_CASE("engines, relays and clients keep the design's promises through any faults") {
  run_seeds<World>(
      {"detected cuts", "forecast cuts", "cuts by a relay", "lapsed leases", "changes of epoch",
       "calls against an ok, by the breaker", "calls turned away by a forecast",
       "calls turned away by a ramp", "holds", "writes that were retried",
       "writes that were rerouted", "writes that ran after their caller gave up",
       "calls that ended as ok, from replica", "calls that ended as ok, from origin",
       "calls that ended as error, from primary", "calls that ended as not_sent, from none",
       "calls that ended as unknown, from none"});
}

TEST_CASE("a caller is never worse off than its twin with no agent, and ok means served") {
  run_seeds<Comparison>({"calls that only the twin had served", "calls served against a whole cut",
                         "calls served against a partial cut", "reads served against a cut",
                         "writes served against a cut", "growth served against a cut",
                         "connects served against a cut", "cuts by a relay",
                         "steps in which a new client was refused"});
}

}  // namespace precog::simulation
