#pragma once

#include <precog/gate.h>

#include <memory>

#include "client/store/connection_pool.h"
#include "routing/role_tracker.h"
#include "routing/route.h"

namespace precog::client {

// One Redis server of a store: its gate and its connections. Thread-safe.
class Server final : public routing::Node {
 public:
  Server(std::shared_ptr<ShardGate> gate, ConnectionSettings settings, int connections,
         std::optional<Duration> attempt_timeout, bool in_cluster);

  ShardGate& gate() const { return *gate_; }
  ConnectionPool& pool() { return pool_; }
  routing::RoleTracker& roles() { return roles_; }
  std::optional<Duration> attempt_timeout() const { return attempt_timeout_; }
  // A route to this server alone.
  const routing::Route& direct_route() const { return direct_route_; }

  // Once another server has taken its place, calls neither wait for this one nor try it again.
  void set_deposed(bool deposed);
  // As in ShardPolicy.
  bool loses_writes() const;
  void wait_while_held(Scope scope, Instant until) const;
  // Polls as readable while it is deposed, so that a probe need not go on waiting.
  int deposed_descriptor() const;

  Permit admit(const Intent& intent, Instant deadline, Hold& hold, Instant now) override;
  std::optional<Duration> retry_after(const Intent& intent, Attempt last, int failures,
                                      Instant deadline, Instant now) override;
  std::optional<Replica> replica(Instant /*now*/) const override { return gate_->replica(); }
  bool data_lost() const override { return gate_->data_lost(); }
  bool deposed() const override;

 private:
  const std::shared_ptr<ShardGate> gate_;
  ConnectionPool pool_;
  routing::RoleTracker roles_;
  const std::optional<Duration> attempt_timeout_;
  const routing::Route direct_route_;
};

// Every node in a store's routes is a Server.
inline Server& server_of(routing::Node* node) { return static_cast<Server&>(*node); }

}  // namespace precog::client
