#pragma once

#include <initializer_list>
#include <memory>

#include "common/time.h"
#include "redis/connection.h"

namespace precog {

// A Connection for one thread that waits. Throws ConnectionError.
class BlockingConnection {
 public:
  // Connects and logs in, trying each address of the host in turn. `interrupt` is as for receive().
  BlockingConnection(const ConnectionSettings& settings, Instant deadline, int interrupt = -1);

  // Whether the server has sent anything unread, or hung up.
  bool has_input() const { return connection_->has_input(); }
  std::size_t bytes_received() const { return connection_->bytes_received(); }

  void queue(Command command) { connection_->queue(command); }
  // Sends as much as the socket takes now. receive() sends the rest.
  void flush() { connection_->flush(); }

  // Optional before receive(), and faster: sends what is queued and waits for the reply's first
  // bytes, for a tick or two of the kernel's clock in which nothing can interrupt it.
  void expect_prompt_reply(Instant deadline);

  // Sends what is queued and waits for one reply. Gives up, leaving the reply still to come, at
  // `deadline` or when the descriptor `interrupt` is readable.
  std::optional<Reply> receive(Instant deadline, int interrupt = -1);

  // As receive(), but giving up is an error, and the connection is then unusable.
  Reply require_reply(Instant deadline, int interrupt = -1);
  // Call when no reply is pending. Throws if the server has sent one even so.
  void require_no_reply();

  // One round trip, with require_reply().
  Reply call(std::initializer_list<std::string_view> command, Duration timeout = 30s);

 private:
  bool wait(Instant deadline, int interrupt);

  std::unique_ptr<Connection> connection_;
};

}  // namespace precog
