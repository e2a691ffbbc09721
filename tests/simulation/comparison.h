#pragma once

#include <deque>

#include "tests/simulation/agent.h"
#include "tests/simulation/client.h"

namespace precog::simulation {

// One server goes through long faults, its agent and the agent's paths too. Three clients that have
// good paths to it look on: a caller with an agent, a twin that makes the same calls with none, and
// a new client that connects, reads and writes. The seed decides the kind of caller, and the
// faults.
class Comparison {
 public:
  Comparison(std::uint64_t seed, EventCounts& counts);

  // Throws BrokenPromise.
  void run();
  const std::string& fault_log() const { return fault_log_; }

 private:
  struct CallPair {
    std::shared_ptr<CheckedCall> guarded;
    std::shared_ptr<CheckedCall> twin;
  };

  void inject(std::size_t kind, Instant until);
  void mislead_sidecar(Instant until);
  void add_load();
  void log(const std::string& fault);

  void advance(Duration length);
  void begin_calls();
  void compare(const CallPair& pair);
  void try_new_client();

  Environment env_;
  EventCounts& counts_;
  Checker checker_{env_, counts_};
  RedisServers servers_{env_, checker_};
  SimulatedServer& server_ = env_.servers.front();
  // The server's sidecar, another by which the relay knows that its network works, and the relay.
  std::deque<Agent> agents_;
  std::optional<Client> guarded_;
  std::optional<Client> twin_;

  const std::uint64_t seed_;
  CheckedCall usual_call_;
  Duration call_gap_{};
  Instant next_call_;
  std::deque<CallPair> pairs_;

  // A cut may stop calls for two seconds after this: when the server last failed or slowed down, or
  // the cut began.
  Instant excused_at_;
  Instant last_cut_at_;
  Instant new_client_agreed_at_;  // When it was last served, or the shard was not ok.
  std::string fault_log_;
};

}  // namespace precog::simulation
