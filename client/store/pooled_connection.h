#pragma once

#include <array>
#include <span>

#include "redis/blocking_connection.h"
#include "routing/call_state_machine.h"
#include "routing/role_tracker.h"

namespace precog::client {

inline constexpr std::array<std::string_view, 2> info_replication{"INFO", "replication"};

// Some of the commands of a pipeline.
struct Selection {
  std::span<const Command> commands;
  std::span<const std::size_t> indices;  // Into `commands`. Empty means all of them.

  std::size_t size() const { return indices.empty() ? commands.size() : indices.size(); }
  std::size_t index_at(std::size_t position) const {
    return indices.empty() ? position : indices[position];
  }
};

// A connection that counts the replies still to come, so that none can reach the wrong call. Throws
// ConnectionError. `interrupt` is as for BlockingConnection::receive().
class PooledConnection {
 public:
  PooledConnection(const ConnectionSettings& settings, Instant deadline, int interrupt)
      : connection_{settings, deadline, interrupt} {}

  // Reads and drops the replies to an abandoned call. Returns whether they all came in time.
  bool discard_pending_replies(Instant deadline, int interrupt);
  // Queues a batch, with the READONLY, READWRITE and ASKING commands that `step` calls for. If the
  // step checks a replica, the first reply is to INFO.
  void queue(const Selection& batch, const routing::Step& step);
  // Queues one more command behind the batch, for the connection's own sake.
  void queue_extra(std::string_view command);
  // Reads the reply to the batch's next command into `reply`. Returns whether it came in time.
  bool receive(Reply& reply, Instant deadline, int interrupt);

  BlockingConnection& socket() { return connection_; }
  bool has_pending_replies() const { return pending_replies_ > 0; }
  // These two are of the last batch.
  bool sent_write() const { return sent_write_; }
  std::size_t reply_bytes() const { return connection_.bytes_received() - received_before_batch_; }

  Instant returned_at;  // When it last went back to the pool.
  routing::ConnectionRole role;

 private:
  BlockingConnection connection_;
  std::size_t pending_replies_ = 0;
  std::size_t received_before_batch_ = 0;
  bool sent_write_ = false;
  bool asking_ = false;
  bool readonly_ = false;
  bool changing_readonly_ = false;  // The next reply is to READONLY or READWRITE.
};

}  // namespace precog::client
