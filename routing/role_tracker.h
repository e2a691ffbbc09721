#pragma once

#include <atomic>

#include "common/time.h"

namespace precog::routing {

// What is known of the server at the other end of one connection.
struct ConnectionRole {
  Instant opened_at;
  Instant checked_at;
  bool is_replica = false;
};

// Notices when an address that should lead to a primary leads to a replica. When a DNS name or a
// virtual IP moves, open connections stay with the old primary, which goes on answering reads.
// Neither the agent nor another connection can speak for them, so each asks for itself, with HELLO:
// unlike ROLE and INFO, every login may run it. Thread-safe.
class RoleTracker {
 public:
  bool is_check_due(const ConnectionRole& role, Instant now) const {
    const bool is_doubted = !role.is_replica && role.checked_at < replica_seen_at_.load();
    return (is_doubted || now - role.checked_at >= check_interval) && now >= checks_from_.load();
  }
  // Some proxies hang up on HELLO. Until it has been answered, it must not travel with a call.
  bool is_check_safe() const { return is_answered_; }
  // Whether to replace the connection, in case the address now leads elsewhere.
  bool should_reopen(const ConnectionRole& role, Instant now) const {
    return role.opened_at < replica_seen_at_.load() && now - role.opened_at >= shortest_life;
  }

  void note_answer(ConnectionRole& role, bool is_replica, Instant now) {
    is_answered_ = true;
    role.checked_at = now;
    role.is_replica = is_replica;
    if (is_replica) replica_seen_at_ = now;
  }
  // HELLO got an error, or the connection was closed.
  void note_refusal(Instant now) {
    if (!is_answered_.exchange(false)) checks_from_ = now + pause_after_refusal;
  }
  // A write got READONLY.
  void note_readonly(ConnectionRole& role, Instant now) {
    role.is_replica = true;
    role.checked_at = {};
    replica_seen_at_ = now;
  }

 private:
  static constexpr Duration check_interval = 250ms;
  // An address that stays with a replica must not cost a connection for every call.
  static constexpr Duration shortest_life = 500ms;
  static constexpr Duration pause_after_refusal = 1min;

  std::atomic<bool> is_answered_{false};
  std::atomic<Instant> checks_from_{};
  std::atomic<Instant> replica_seen_at_{};
};

}  // namespace precog::routing
