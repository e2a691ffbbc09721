#pragma once

#include <atomic>

#include "client/store/exchange.h"
#include "common/time.h"

namespace precog::client {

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

  // Starts an attempt without waiting for anything, for run() to finish. Null if it would be held.
  std::unique_ptr<Exchange> begin(std::span<const Command> commands, const RequestOptions& terms,
                                  std::span<Result> results) const;
  // Fills in one result for each command, and returns whether the server served them all. A batch
  // with no fallback is held and retried as the gate allows.
  bool run(std::span<const Command> commands, const RequestOptions& terms,
           std::span<Result> results, Exchange* begun = nullptr) const;
  Result run(Command command, const RequestOptions& terms) const;

  // The part of `whole` that is left for this server when something else must have time after it.
  routing::TimeBudget share_of(const routing::TimeBudget& whole) const;

 private:
  std::shared_ptr<ShardGate> gate_;
  mutable Pool pool_;
  std::atomic<bool> deposed_{false};
  std::optional<Duration> attempt_timeout_;
};

}  // namespace precog::client
