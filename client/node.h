#pragma once

#include <precog/gate.h>
#include <precog/store_types.h>

#include <atomic>
#include <span>

#include "client/pool.h"

namespace precog::client {

// How a batch of commands is to be run.
struct Terms {
  Intent intent;
  Allowance allowance;
  bool blocks = false;
  // In a Cluster.
  bool readonly = false;  // A replica may answer.
  bool asking = false;    // It follows an ASK.
};

// One Redis server, behind its gate and its pool. Thread-safe.
class Node {
 public:
  Node(std::shared_ptr<ShardGate> gate, ConnectionSettings settings, int connections,
       std::optional<Duration> attempt_timeout)
      : gate_{std::move(gate)},
        pool_{std::move(settings), connections},
        attempt_timeout_{attempt_timeout} {}

  ShardGate& gate() const { return *gate_; }
  void release_waiters() { pool_.release_waiters(); }
  // While set, calls neither wait nor try again here, since another node has taken its place.
  void set_deposed(bool deposed);

  // Fills in one result for each command, and returns whether the server served them all. A batch
  // with no fallback is held and retried as the gate allows.
  bool run(std::span<const Command> commands, const Terms& terms, std::span<Result> results) const;
  Result run(Command command, const Terms& terms) const;

  // The part of `whole` that is left for this server when something else must have time after it.
  Allowance share_of(const Allowance& whole) const;

 private:
  std::shared_ptr<ShardGate> gate_;
  mutable Pool pool_;
  std::atomic<bool> deposed_{false};
  std::optional<Duration> attempt_timeout_;
};

}  // namespace precog::client
