#pragma once

#include <asio/steady_timer.hpp>

#include "agent/failover/nominee_query.h"
#include "agent/failover/primary_arbiter.h"
#include "agent/failover/role_poller.h"
#include "agent/lifetime.h"
#include "agent/shard_spec.h"
#include "agent/sinks/verdict_sink.h"
#include "proto/role_tracker.h"

namespace precog::agent {

// Runs a PrimaryArbiter on the event loop, over this agent's verdicts and those that it relays, and
// logs each change of role.
class FailoverMonitor final : public VerdictSink {
 public:
  FailoverMonitor(asio::io_context& loop, VerdictSink& next)
      : loop_{loop}, next_{next}, timer_{loop} {}

  void set_shards(const std::vector<ShardSpec>& specs);

  void publish(const Verdict& verdict) override;
  void withdraw(const std::string& shard) override;
  void observe(const std::string& shard, Instant now, const models::Sample& sample) override;

 private:
  void publish_changes(Instant now);
  void update_pollers();
  void ask_for_nominee(const std::string& shard);
  // Wraps `handler` so that any thread may call it, and it runs on the loop.
  auto on_loop(const auto& handler);

  asio::io_context& loop_;
  VerdictSink& next_;
  PrimaryArbiter arbiter_;
  RoleTracker roles_;
  std::map<std::string, ShardSpec> listed_;  // The shards that have a listing.
  asio::steady_timer timer_;
  Instant armed_for_ = Instant::max();
  Lifetime lifetime_;
  std::map<std::string, RolePoller> pollers_;
  std::map<std::string, NomineeQuery> queries_;
};

}  // namespace precog::agent
