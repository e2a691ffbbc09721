#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace precog::bench {

// Sidecars with no Redis behind them, each a loopback port of one gRPC server on one thread. Their
// shards are all ok, and have names that are no addresses, so that a relay never probes them.
class SimulatedHosts {
 public:
  SimulatedHosts(int hosts, int shards);
  ~SimulatedHosts();

  std::vector<std::string> addresses() const;
  // Whether each shard has a new verdict every second, or there are only heartbeats.
  void repeat_verdicts(bool repeat);
  std::int64_t messages_sent() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog::bench
