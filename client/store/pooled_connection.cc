#include "client/store/pooled_connection.h"

#include <array>
#include <utility>

namespace precog::client {

bool PooledConnection::discard_pending_replies(Instant deadline, int interrupt) {
  for (Reply discarded; has_pending_replies();) {
    if (!receive(discarded, deadline, interrupt)) return false;
  }
  connection_.require_no_reply();
  return true;
}

void PooledConnection::queue(const Selection& batch, const routing::Step& step) {
  using Word = std::array<std::string_view, 1>;
  // Only reads that allow a replica may be READONLY: a demoted primary would answer the others.
  changing_readonly_ = readonly_ != step.readonly;
  if (changing_readonly_) connection_.queue(Word{step.readonly ? "READONLY" : "READWRITE"});
  asking_ = step.asking;
  pending_replies_ = changing_readonly_ ? 1 : 0;
  const auto add = [&](Command command) {
    if (asking_) connection_.queue(Word{"ASKING"});
    connection_.queue(command);
    pending_replies_ += asking_ ? 2 : 1;
  };
  if (step.check_replica) add(info_replication);
  for (std::size_t position = 0; position < batch.size(); ++position)
    add(batch.commands[batch.index_at(position)]);
  received_before_batch_ = connection_.bytes_received();
  sent_write_ = step.intent.scope != Scope::reads;
}

void PooledConnection::queue_extra(std::string_view command) {
  connection_.queue(std::array{command});
  ++pending_replies_;
}

bool PooledConnection::receive(Reply& reply, Instant deadline, int interrupt) {
  while (auto received = connection_.receive(deadline, interrupt)) {
    --pending_replies_;
    if (std::exchange(changing_readonly_, false)) {
      if (!received->is_error()) readonly_ = !readonly_;
    } else if (!asking_ || pending_replies_ % 2 == 0) {
      reply = *std::move(received);
      return true;
    }
  }
  return false;
}

}  // namespace precog::client
