#pragma once

#include "client/store/failover.h"
#include "client/store/fleet.h"

namespace precog::client {

// Commands that go to one shard together, each with the key that placed it.
struct Errand {
  std::span<const Command> commands;
  std::span<const std::string_view> keys;
  const RequestOptions& terms;
  const CallOptions& options;
  const Rescue& rescue;
};

// Runs an errand as run_with_failover does. In a fleet that discovers, it then follows the commands
// that were redirected, or whose primary was replaced meanwhile, within their deadline. A write
// that may have run is sent again only if it is repeatable.
void run_and_pursue(Fleet& fleet, const Route& route, const Errand& errand,
                    std::span<Result> results, Exchange* begun = nullptr);

// Whether the topology may be to blame.
bool is_suspect(const Result& result);

}  // namespace precog::client
