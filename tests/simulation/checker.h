#pragma once

#include <map>
#include <stdexcept>

#include "common/time.h"
#include "proto/update.h"
#include "routing/call_state_machine.h"
#include "tests/simulation/environment.h"

namespace precog::simulation {

// One decision of a gate.
struct Admission {
  std::size_t shard = 0;
  Intent intent;
  Instant due;
  Permit permit;
  bool deposed = false;
};

// What an application asked for, what it was told, and what really happened.
struct CheckedCall {
  const Machine* client = nullptr;
  std::size_t range = 0;
  routing::CallParameters parameters;
  bool is_script = false;
  bool may_probe = true;  // Otherwise it is its own trial, as with a gate alone.
  std::optional<Result> result;
  std::optional<std::size_t> last_sent_to;
  int runs = 0;

  bool writes() const { return parameters.intent.scope != Scope::reads; }
};

struct BrokenPromise : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// How often each thing happened that a promise is about. One that never did was not tested.
using EventCounts = std::map<std::string, std::int64_t>;

// Observes every verdict, message and call, and throws BrokenPromise if one goes against the
// design. It takes the truth from the Environment, and asks the product nothing.
class Checker {
 public:
  Checker(Environment& env, EventCounts& counts) : env_{env}, counts_{counts} {}

  void started(const Machine& machine) { views_[machine.index] = {}; }

  // Agents.
  void decided_verdict(const Machine& sidecar, const Verdict& verdict);
  void relayed(const Machine& agent, const Verdict& verdict);
  void withdrawn(const Machine& agent, const std::string& shard);
  void drained(const Machine& agent, const SimulatedServer& server, Instant until);

  // GrpcStreams.
  void sent(const Machine& agent, const Update& update);
  // The stream would have fallen silent at `silent_at` without this update.
  void arrived(const Machine& reader, const Update& update, Instant silent_at);

  // Clients.
  void received_verdict(const Machine& client, const Verdict& verdict);
  void decided(const Machine& client, const Admission& call);
  void recorded(const Machine& client, std::size_t shard, const Permit& permit, Attempt attempt,
                bool tripped);

  // Calls.
  void sent_call(CheckedCall& call, std::size_t server);
  void ran(CheckedCall& call);
  void finished(CheckedCall& call, const Result& result);

  void require(bool kept, const char* promise, const Machine& machine, std::size_t shard) const;

 private:
  // What one machine has received and published about one shard.
  struct View {
    Verdict held;
    Verdict newest;  // By the true time at which it was made.
    Instant newest_since;
    Instant leased_until;  // The furthest that any cut which it made or was sent may reach.
    std::optional<Instant> cut_since;
    bool obeys_forecast = false;
    std::array<bool, 2> tripped{};  // For reads, and for writes.
  };

  View& view(const Machine& machine, std::size_t shard) { return views_[machine.index][shard]; }
  void lease(const Machine& machine, std::size_t shard, Instant until);
  void hold(const Machine& machine, const Verdict& verdict);
  void check_host_lost(const Machine& relay, std::size_t shard);
  void check_obedience(const Machine& client, const Admission& call);

  Environment& env_;
  EventCounts& counts_;
  std::array<std::array<View, shard_count>, machine_count> views_;
  std::map<std::pair<std::size_t, std::uint64_t>, Instant> epoch_began_;  // By shard and epoch.
};

}  // namespace precog::simulation
