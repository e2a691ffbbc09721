#pragma once

#include <asio/steady_timer.hpp>

#include "agent/discovery/dns_cache.h"
#include "agent/discovery/seed_watcher.h"
#include "redis/login.h"

namespace precog::agent {

// Where discovery starts from.
struct DiscoveryPlan {
  std::vector<DiscoveredServer> given;
  std::vector<Seed> seeds;
  ThisHost host;
};

// Throws std::invalid_argument for a bad address or file.
DiscoveryPlan plan_discovery(const AgentOptions& options, LoginFactory& logins);

// Works out which shards to watch, and calls the listener again whenever they may have changed. It
// runs on the event loop.
class Discovery {
 public:
  using Listener = std::function<void(std::vector<ShardSpec>)>;

  // `on_ready` is called once, when every seed has answered or failed, or after 500 ms.
  Discovery(asio::io_context& loop, VerdictSink& sink, Listener listener,
            std::function<void()> on_ready);

  void configure(const AgentOptions& options, DiscoveryPlan plan);

 private:
  void notify();
  void notify_if_ready();
  void poll_for_changes();

  asio::io_context& loop_;
  VerdictSink& sink_;
  Listener listener_;
  std::function<void()> on_ready_;
  Instant ready_by_;
  asio::steady_timer timer_;

  AgentOptions options_;
  DiscoveryPlan plan_;
  std::map<std::string, std::unique_ptr<SeedWatcher>> seed_watchers_;
  DnsCache addresses_;
};

}  // namespace precog::agent
