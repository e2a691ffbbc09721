#pragma once

#include <asio/io_context.hpp>

#include "agent/discovery/shard_naming.h"
#include "agent/lifetime.h"
#include "agent/sinks/verdict_sink.h"
#include "redis/topology_watcher.h"

namespace precog::agent {

// One URL of --cluster or --sentinel.
struct Seed {
  TopologySource::Kind kind;
  RedisAddress address;        // As it was given.
  ConnectionSettings servers;  // How to log in to the servers that it leads to.
};

// Finds the servers that one seed leads to. While it cannot, it publishes a blind verdict with the
// reason, because an empty list of shards would look healthy. It runs on the event loop.
class SeedWatcher {
 public:
  SeedWatcher(asio::io_context& loop, Seed seed, VerdictSink& sink,
              std::function<void()> on_change);
  ~SeedWatcher();

  // Such as "cluster:host:port" or "sentinel:host:port/set".
  static std::string name_of(const Seed& seed);
  // Takes the same seed with other credentials. The servers already found are kept meanwhile.
  void set_credentials(Seed seed);
  // Call periodically. Restarts the watcher if it could not start, or if it is failing and there
  // are new credentials to try.
  void restart_if_needed();

  bool has_reported() const { return !topology_.groups.empty() || failing_; }
  void add_servers(std::vector<DiscoveredServer>& servers) const;

 private:
  void watch();
  void on_topology(const Topology& topology);
  void on_error(const std::string& reason);
  DiscoveredServer server_of(const Member& member, const Group& group) const;

  asio::io_context& loop_;
  Seed seed_;
  VerdictSink& sink_;
  std::function<void()> on_change_;
  Topology topology_;
  Endpoint seed_announced_as_;  // What a seed on this machine calls itself.
  bool failing_ = false;
  bool has_new_login_ = false;
  Lifetime lifetime_;
  std::optional<TopologyWatcher> watcher_;
};

}  // namespace precog::agent
