#pragma once

#include <initializer_list>
#include <memory>

#include "redis/connection.h"
#include "tools/drill/call.h"

namespace precog::drill {

// The connection that every strategy and the prober use, to the shard, the proxy or the fallback.
// As in the best clients, abandoning a call keeps the socket open, and its reply is skipped when it
// arrives. A broken socket is replaced at the next call.
class CallerConnection {
 public:
  enum class Status : std::uint8_t {
    waiting,
    answered,
    rejected,  // An error, or the wrong answer.
    broken,
  };

  explicit CallerConnection(std::uint16_t port);

  // Connects ahead of the first call, unless it is connected. Throws ConnectionError.
  void open();
  // Sends a call, and abandons any that is still waiting.
  void send(const Call& call);
  // Returns when a waiting connection finishes, at `until`, or when `interrupt` is readable.
  static void wait_for_any(std::initializer_list<CallerConnection*> connections, Instant until,
                           int interrupt = -1);
  Status ask(const Call& call, Instant until, int interrupt = -1);
  void close();

  Status status() const { return status_; }
  const Reply& reply() const { return reply_; }
  // Who sent the last reply; behind a proxy it may be either.
  Responder responder() const;

 private:
  void advance();

  ConnectionSettings settings_;
  std::unique_ptr<Connection> connection_;
  int pending_replies_ = 0;
  Call call_;
  Reply reply_;
  Status status_ = Status::broken;
};

}  // namespace precog::drill
