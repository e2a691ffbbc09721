#pragma once

#include <asio/io_context.hpp>

#include "agent/discovery/identity.h"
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

// Finds the servers that one seed leads to. While it cannot, it says why in a blind verdict of its
// own, since an empty table would look like good news. It runs on the event loop.
class SeedWatcher {
 public:
  SeedWatcher(asio::io_context& loop, Seed seed, VerdictSink& sink, std::function<void()> on_news);
  ~SeedWatcher();

  // Such as "cluster:host:port" or "sentinel:host:port/set".
  static std::string name_of(const Seed& seed);
  // The same seed with other credentials. What was found stands meanwhile.
  void log_in_as(Seed seed);
  // Call now and then. While it is failing, it starts afresh if that may help.
  void mend();

  bool has_reported() const { return !topology_.groups.empty() || failing_; }
  void add_sightings(std::vector<DiscoveredServer>& sightings) const;

 private:
  void watch();
  void take(const Topology& topology);
  void fail(const std::string& reason);
  DiscoveredServer sighting_of(const Member& member, const Group& group) const;

  asio::io_context& loop_;
  Seed seed_;
  VerdictSink& sink_;
  std::function<void()> on_news_;
  Topology topology_;
  Endpoint seed_announces_;  // What a seed on this machine calls itself.
  bool failing_ = false;
  bool has_new_login_ = false;
  Lifetime lifetime_;
  std::optional<TopologyWatcher> watcher_;
};

}  // namespace precog::agent
