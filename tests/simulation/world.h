#pragma once

#include <deque>

#include "common/time.h"
#include "tests/simulation/client.h"

namespace precog::simulation {

// Three hosts of two shards and a sidecar each, a pair of relays, a relay of those, and three
// clients. The seed decides the rest of the wiring, and every fault.
class World {
 public:
  World(std::uint64_t seed, Tally& tally);

  // A storm of faults, then the recovery, then single faults that must each be met in time. Throws
  // BrokenPromise.
  void run();
  // Each fault so far, a line each, and the time now.
  std::string story() const;

 private:
  void advance();
  void advance(Duration length);
  void recover();
  void try_long_stall();
  void try_dead_host();
  void expect_cut(const Client& client, std::size_t shard, const char* promise) const;

  void strike_process();
  void strike_network();
  void strike_server();
  void operate();
  // Coincidences that chance alone would seldom bring about.
  void pause_a_probing_relay();
  void fail_over_to_a_lagging_relay();
  void pause(Machine& machine, Duration length);
  void kill(Machine& machine, Instant until, bool noticed);
  Instant tell(const std::string& fault, Duration length);
  Duration any_length();
  Machine& any_machine() { return stage_.machines[stage_.dice.below(machine_count)]; }
  Machine& any_host() { return stage_.machines[stage_.dice.below(host_count)]; }
  Machine& either_relay() { return stage_.machines[host_count + stage_.dice.below(2)]; }
  Server& any_server() { return stage_.servers[stage_.dice.below(shard_count)]; }

  Stage stage_;
  Tally& tally_;
  Checker checker_{stage_, tally_};
  std::deque<Agent> agents_;  // In the order of their machines.
  std::deque<Client> clients_;
  std::vector<Stream*> links_;
  bool relays_name_each_other_ = false;
  const Instant began_ = stage_.now;
  Instant faults_end_ = stage_.now;
  std::string story_;
};

}  // namespace precog::simulation
