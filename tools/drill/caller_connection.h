#pragma once

#include <initializer_list>
#include <memory>

#include "redis/connection.h"
#include "tools/drill/call.h"

namespace precog::drill {

// The connection that every arm and the observer use, to the shard, the proxy or the fallback.
// Giving up on a call costs nothing, as in the best clients: the socket stays open, and the reply
// is skipped when it comes. A broken socket is replaced at the next call.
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
  // Sends a call in place of any that is waiting.
  void send(const Call& call);
  // Returns once a link that was waiting no longer is, at `until`, or when `interrupt` is readable.
  static void wait_for_any(std::initializer_list<CallerConnection*> links, Instant until,
                           int interrupt = -1);
  Status ask(const Call& call, Instant until, int interrupt = -1);
  void close();

  Status status() const { return status_; }
  const Reply& reply() const { return reply_; }
  // Who sent the last reply; behind a proxy it may be either.
  Source replier() const;

 private:
  void advance();

  ConnectionSettings settings_;
  std::unique_ptr<Connection> connection_;
  int replies_owed_ = 0;
  Call call_;
  Reply reply_;
  Status status_ = Status::broken;
};

}  // namespace precog::drill
