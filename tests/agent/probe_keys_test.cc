#include "agent/sampling/probe_keys.h"

#include <catch2/catch.hpp>

namespace precog::agent {
namespace {

// Probes ten times a second through a proxy that spreads keys over four servers by their slots.
void probe_through_proxy(ProbeKeys& keys, Instant& now, Duration length, int dead_servers) {
  for (const Instant end = now + length; now < end; now += 100ms) {
    if (key_slot(keys.current()) % 4 < dead_servers) {
      keys.note_failure(now);
    } else {
      keys.note_success(true);
    }
  }
}

}  // namespace

TEST_CASE("probe keys tell the loss of one server behind a proxy from the loss of all") {
  ProbeKeys keys{GENERATE(range(1U, 20U))};
  Instant now;
  probe_through_proxy(keys, now, 100ms, 4);
  probe_through_proxy(keys, now, 1s, 0);
  CHECK_FALSE(keys.any_failed());
  probe_through_proxy(keys, now, 5s, 1);
  CHECK((keys.some_fail() && !keys.all_fail()));
  probe_through_proxy(keys, now, 2s, 4);
  CHECK((keys.all_fail() && !keys.some_fail()));
  probe_through_proxy(keys, now, 200ms, 0);
  CHECK_FALSE(keys.any_failed());
}

}  // namespace precog::agent
