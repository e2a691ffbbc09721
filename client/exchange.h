#pragma once

#include "client/node.h"

namespace precog::client {

// One attempt at a batch that the gate has permitted.
class Exchange {
 public:
  struct Outcome {
    Reason reason = Reason::none;
    Attempt attempt = Attempt::withdrawn;
    bool sent = false;
    std::size_t answers = 0;
    bool ask_again = false;  // Nothing ran and nothing failed, but the permit is out of date.
    // No fault of this node's. Its breaker would only delay the recovery.
    bool cluster_down = false;
    std::string detail;
  };

  Exchange(ShardGate& gate, Pool& pool, const Terms& terms, const Permit& permit,
           std::optional<Duration> timeout);

  // Fills in the results of the commands that are answered.
  Outcome run(std::span<const Command> commands, std::span<Result> results);

 private:
  bool prepare(Pool::Lease& lease);
  void converse(Pool::Lease& lease, std::span<const Command> commands, std::span<Result> results);
  std::optional<Reply> receive(Pool::Lease& lease);
  void accept(Reply reply, Result& result);
  void note_silence();
  void note_error(const ConnectionError& error);

  ShardGate& gate_;
  Pool& pool_;
  const Terms& terms_;
  const bool tests_cut_;
  const int interrupt_;
  const std::optional<Duration> timeout_;
  Allowance allowance_;
  Instant began_;
  Instant give_up_;
  Outcome outcome_;
};

}  // namespace precog::client
