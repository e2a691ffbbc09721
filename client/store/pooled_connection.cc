#include "client/store/pooled_connection.h"

#include <array>
#include <utility>

namespace precog::client {

bool PooledConnection::discard_pending_replies(Instant deadline, int interrupt) {
  while (has_pending_replies()) {
    if (!receive(deadline, interrupt)) return false;
  }
  connection_.require_no_reply();
  return true;
}

void PooledConnection::queue(std::span<const Command> commands, const routing::Step& step) {
  using Word = std::array<std::string_view, 1>;
  // Only reads that allow a replica may be READONLY: a demoted primary would answer the others.
  changing_readonly_ = readonly_ != step.readonly;
  if (changing_readonly_) connection_.queue(Word{step.readonly ? "READONLY" : "READWRITE"});
  asking_ = step.asking;
  for (const Command command : commands) {
    if (asking_) connection_.queue(Word{"ASKING"});
    connection_.queue(command);
  }
  pending_replies_ = (changing_readonly_ ? 1 : 0) + (asking_ ? 2 : 1) * commands.size();
  received_before_batch_ = connection_.bytes_received();
  sent_write_ = step.intent.scope != Scope::reads;
}

std::optional<Reply> PooledConnection::receive(Instant deadline, int interrupt) {
  for (;;) {
    auto reply = connection_.receive(deadline, interrupt);
    if (!reply) return reply;
    --pending_replies_;
    if (std::exchange(changing_readonly_, false)) {
      if (!reply->is_error()) readonly_ = !readonly_;
    } else if (!asking_ || pending_replies_ % 2 == 0) {
      return reply;
    }
  }
}

}  // namespace precog::client
