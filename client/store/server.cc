#include "client/store/server.h"

#include "client/gate/shard_gate.h"
#include "common/clock.h"

namespace precog::client {

Server::Server(std::shared_ptr<ShardGate> gate, ConnectionSettings settings, int connections,
               std::optional<Duration> attempt_timeout, bool in_cluster)
    : gate_{std::move(gate)},
      pool_{std::move(settings), connections},
      attempt_timeout_{attempt_timeout},
      direct_route_{.name = gate_->name(), .primary = this, .in_cluster = in_cluster} {}

void Server::set_deposed(bool deposed) {
  if (this->deposed() == deposed) return;
  gate_->allow_holding(!deposed);
  if (deposed) pool_.release_waiters();
}

bool Server::deposed() const {
  return gate_->impl_->update([](const routing::ShardPolicy& policy) { return policy.deposed(); });
}

bool Server::loses_writes() const {
  return gate_->impl_->update(
      [](const routing::ShardPolicy& policy) { return policy.loses_writes(clock_now()); });
}

int Server::deposed_descriptor() const { return gate_->impl_->deposed_descriptor(); }

void Server::wait_while_held(Scope scope, Instant until) const {
  gate_->impl_->wait_while_held(scope, until);
}

Permit Server::admit(const Intent& intent, Instant deadline, Hold& hold, Instant now) {
  if (!hold.active() && gate_->admits_all_.load(std::memory_order_relaxed))
    return {.scope = intent.scope};
  return gate_->impl_->update(
      [&](routing::ShardPolicy& policy) { return policy.admit(intent, deadline, hold, now); });
}

std::optional<Duration> Server::retry_after(const Intent& intent, Attempt last, int failures,
                                            Instant deadline, Instant /*now*/) {
  return gate_->retry_after(intent, last, failures, deadline);
}

}  // namespace precog::client
