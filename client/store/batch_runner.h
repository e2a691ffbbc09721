#pragma once

#include <precog/result.h>

#include <functional>
#include <list>
#include <span>

#include "client/store/round_trip.h"
#include "client/store/server_registry.h"
#include "routing/call_state_machine.h"

namespace precog::client {

class TopologyFollower;

// Answers one read from outside Redis. If it cannot, the result has a reason.
using Fallback = std::function<Result(Instant deadline)>;

// Commands for one shard. All that it points to must outlive its runner.
struct Batch {
  const Route* route;
  std::span<const Command> commands;
  std::span<const std::string_view> keys;  // One for each command, if `topology` is set.
  std::span<Result> results;               // One for each command.
  std::span<const Scope> scopes;           // One for each command, or none if all are the call's.
  std::vector<std::size_t> indices;        // Which of them are for this shard. Empty means all.
  routing::CallParameters call;
  bool blocks = false;                   // A command may wait at the server for data.
  const Fallback* fallback = nullptr;    // Needed if the call has an external fallback.
  TopologyFollower* topology = nullptr;  // Null if the route can never change.
};

// Carries out the steps that a CallStateMachine gives for a batch, by blocking. It decides nothing
// itself. One thread uses it at a time.
class BatchRunner {
 public:
  explicit BatchRunner(Batch batch);

  // These two are optional, and let one thread have many batches under way. The first never waits:
  // it sends the batch only if a connection is idle. The second waits for a small share of the
  // attempt's time, and returns whether every command has been served.
  void send_ahead();
  bool receive_briefly();

  // Does whatever is left, and fills in the results.
  void finish();

 private:
  // Commands that have met the same outcomes so far, and so share a state machine.
  struct Part {
    routing::CallStateMachine machine;
    routing::Step step;
    std::vector<std::size_t> indices;  // Into the batch. Empty means the whole batch.
    // Kept from the machine until the part's turn, so that its next step is decided at that time.
    std::optional<routing::Outcome> outcome;
  };
  using PartIterator = std::list<Part>::iterator;

  // The `send` step that is under way.
  struct Sending {
    Sending(const routing::Step& step, bool blocks) : trip{step, blocks} {}

    RoundTrip trip;
    std::size_t replies = 0;
    std::optional<bool> replica_is_fit;  // Once its INFO has been read.
    // The replies that did not serve their commands, by their positions in the part.
    std::vector<std::pair<std::size_t, routing::Outcome>> refusals;
  };

  Selection commands_of(const Part& part) const { return {batch_.commands, part.indices}; }
  std::string_view key_at(std::size_t index) const {
    return batch_.keys.empty() ? "" : batch_.keys[index];
  }

  void run_until_sleep(PartIterator part);
  Attempt probe(const Part& part) const;
  void send(const Part& part, bool only_if_idle);
  void receive(const Part& part, double share);
  routing::Outcome outcome_of_reply(const Reply& reply, std::size_t index,
                                    const routing::Step& step);
  void finish_sending(PartIterator part);
  void split_by_outcome(PartIterator part, const std::vector<routing::Outcome>& outcomes);
  routing::Outcome ask_fallback();
  const Route& split_by_route(PartIterator part);
  const Route* route_to(const Endpoint& endpoint);
  void fill_in_results(const Part& part);

  Batch batch_;
  // These keep alive the routes and servers that were looked up, so they are destroyed last.
  std::list<ServerRegistry::Snapshot> snapshots_;
  std::list<Part> parts_;  // Those that are unfinished. For any one key, they are in order.
  std::optional<Sending> sending_;
  bool fallback_failed_ = false;
};

// Runs a command on one server, and never holds or retries it.
Result try_once(Server& server, Command command, Scope scope, const routing::TimeBudget& budget);
// As above, but `intent` says whether it may be held and retried.
Result run_on(Server& server, Command command, const Intent& intent,
              const routing::TimeBudget& budget);

}  // namespace precog::client
