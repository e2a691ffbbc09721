#pragma once

#include <precog/gate.h>
#include <precog/store_types.h>

#include <span>

#include "client/pool.h"

namespace precog::client {

// How a batch of commands is to be run.
struct Terms {
  Intent intent;
  Allowance allowance;
  bool blocks = false;
};

// One Redis server, behind its gate and its pool. Thread-safe.
class Node {
 public:
  Node(ShardGate& gate, Pool& pool, std::optional<Duration> attempt_timeout)
      : gate_{gate}, pool_{pool}, attempt_timeout_{attempt_timeout} {}

  ShardGate& gate() const { return gate_; }

  // Fills in one result for each command, and returns whether the server served them all. A batch
  // with no fallback is held and retried as the gate allows.
  bool run(std::span<const Command> commands, const Terms& terms, std::span<Result> results) const;
  Result run(Command command, const Terms& terms) const;

  // The part of `whole` that is left for this server when something else must have time after it.
  Allowance share_of(const Allowance& whole) const;

 private:
  ShardGate& gate_;
  Pool& pool_;
  std::optional<Duration> attempt_timeout_;
};

}  // namespace precog::client
