#pragma once

#include "client/store/failover.h"
#include "client/store/fleet.h"

namespace precog::client {

// The commands that go to one shard, and what came of them.
struct Batch {
  const Route* route;
  RequestOptions terms;
  std::vector<Command> commands;
  std::vector<std::string_view> keys;  // For each command, in a fleet that discovers.
  std::vector<Result> results;
};

// Runs each batch as run_and_pursue does. This thread sends to every shard and then reads from
// each. Batches that must wait, connect or go elsewhere finish on threads of their own, so that one
// slow shard cannot spend the time of the others.
void scatter(Fleet& fleet, std::span<Batch> batches, const CallOptions& options);

}  // namespace precog::client
