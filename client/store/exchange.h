#pragma once

#include <precog/gate.h>
#include <precog/store_types.h>

#include <span>

#include "client/store/pool.h"
#include "common/time.h"

namespace precog::client {

// How a batch of commands is to be run.
struct RequestOptions {
  Intent intent;
  routing::TimeBudget budget;
  bool blocks = false;
  // In a Cluster.
  bool readonly = false;  // A replica may answer.
  bool asking = false;    // It follows an ASK.
};

// One attempt at a batch, under the gate's permit. It fills in the results of the commands that are
// answered. One thread uses it at a time.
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

  Exchange(ShardGate& gate, Pool& pool, const RequestOptions& terms, const Permit& permit,
           std::optional<Duration> timeout, std::span<const Command> commands,
           std::span<Result> results);

  // These two are optional, and let one thread have many exchanges under way. The first never
  // waits: it sends the batch only if a connection is idle. The second waits for a small share of
  // the attempt's time, and returns whether every command has been answered.
  void send_ahead();
  bool collect_promptly();

  // Does whatever is left, and tells the gate how it went.
  Outcome finish();

 private:
  template <typename Step>
  void guarded(Step step);
  bool take_place(bool only_if_idle);
  bool prepare();
  void send();
  void expect_prompt_reply();
  bool collect(Instant until);
  void accept(Reply reply, Result& result);
  void note_silence();
  void note_error(const ConnectionError& error);

  ShardGate& gate_;
  Pool& pool_;
  const RequestOptions terms_;
  const Permit permit_;
  const std::span<const Command> commands_;
  const std::span<Result> results_;
  const bool tests_cut_;
  const int interrupt_;
  const std::optional<Duration> timeout_;
  routing::TimeBudget budget_;
  std::optional<Pool::Lease> lease_;
  bool switching_ = false;  // The next reply is to READONLY or READWRITE.
  bool ended_ = false;
  Instant began_;
  Instant give_up_;
  Outcome outcome_;
};

}  // namespace precog::client
