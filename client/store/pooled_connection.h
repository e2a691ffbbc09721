#pragma once

#include <optional>
#include <span>

#include "redis/blocking_connection.h"
#include "routing/call_state_machine.h"

namespace precog::client {

// A connection that counts the replies still to come, so that none can reach the wrong call. Throws
// ConnectionError. `interrupt` is as for BlockingConnection::receive().
class PooledConnection {
 public:
  PooledConnection(const ConnectionSettings& settings, Instant deadline, int interrupt)
      : connection_{settings, deadline, interrupt} {}

  // Reads and drops the replies to an abandoned call. Returns whether they all came in time.
  bool discard_pending_replies(Instant deadline, int interrupt);
  // Queues a batch, with the READONLY, READWRITE and ASKING commands that `step` calls for.
  void queue(std::span<const Command> commands, const routing::Step& step);
  // The reply to the batch's next command, if it comes in time.
  std::optional<Reply> receive(Instant deadline, int interrupt);

  BlockingConnection& socket() { return connection_; }
  bool has_pending_replies() const { return pending_replies_ > 0; }
  // These two are of the last batch.
  bool sent_write() const { return sent_write_; }
  std::size_t reply_bytes() const { return connection_.bytes_received() - received_before_batch_; }

  Instant returned_at;  // When it last went back to the pool.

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
