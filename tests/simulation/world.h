#pragma once

#include <deque>

#include "tests/simulation/agent.h"
#include "tests/simulation/client.h"

namespace precog::simulation {

// Three hosts of two shards and a sidecar each, a pair of relays, a relay of those, and three
// clients. The seed decides the rest of the wiring, and every fault.
class World {
 public:
  World(std::uint64_t seed, EventCounts& counts);

  // A period of random faults, then the recovery, then single faults that must each be met in time.
  // Throws BrokenPromise.
  void run();
  // Each fault so far, a line each, and the time now.
  std::string fault_log() const;

 private:
  void advance();
  void advance(Duration length);
  void recover();
  void check_long_stall();
  void check_dead_host();
  void expect_cut(const Client& client, std::size_t shard, const char* promise) const;

  void inject_process_fault();
  void inject_network_fault();
  void inject_server_fault();
  void move_keys();
  void inject_operator_command();
  // Combinations of faults that chance alone would seldom bring about.
  void pause_a_probing_relay();
  void fail_over_to_a_lagging_relay();
  void pause(Machine& machine, Duration length);
  void kill(Machine& machine, Instant until, bool noticed);
  Instant log_fault(const std::string& fault, Duration length);
  Duration any_length();
  CheckedCall any_call(const Client& client);
  Machine& any_machine() { return env_.machines[env_.rng.below(machine_count)]; }
  Machine& any_host() { return env_.machines[env_.rng.below(host_count)]; }
  Machine& either_relay() { return env_.machines[host_count + env_.rng.below(2)]; }
  SimulatedServer& any_server() { return env_.servers[env_.rng.below(shard_count)]; }

  Environment env_;
  EventCounts& counts_;
  Checker checker_{env_, counts_};
  RedisServers servers_{env_, checker_};
  std::deque<Agent> agents_;  // In the order of their machines.
  std::deque<Client> clients_;

  bool relays_name_each_other_ = false;
  const Instant began_ = env_.now;
  Instant faults_end_ = env_.now;
  std::string fault_log_;
};

}  // namespace precog::simulation
