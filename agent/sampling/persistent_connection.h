#pragma once

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <deque>
#include <functional>
#include <initializer_list>
#include <memory>

#include "agent/lifetime.h"
#include "common/backoff.h"
#include "common/clock.h"
#include "common/periodic_trigger.h"
#include "redis/connection.h"

namespace precog::agent {

// For an optional command. Each refusal shows in the server's error counts and ACL log.
inline constexpr Duration retry_when_refused = 10min;

// A connection on the event loop that keeps itself open. When it fails, the handlers of unanswered
// commands are dropped. A server that sends too much, too slowly or unasked fails it too.
class PersistentConnection {
 public:
  using ReplyHandler = std::function<void(const Reply&)>;
  // Not told of a server that merely closes a connection which had been working.
  using FailureHandler = std::function<void(const ConnectionError&)>;

  PersistentConnection(asio::io_context& loop, ConnectionSettings& settings)
      : settings_{settings}, socket_{loop} {}
  PersistentConnection(const PersistentConnection&) = delete;
  ~PersistentConnection() { close(); }

  void on_failure(FailureHandler handler) { on_failure_ = std::move(handler); }

  // Call on every tick: connects when it is time to, and gives up on a slow attempt.
  void maintain(Instant now);
  void close();

  // Only while ready(). Commands go out together at flush().
  void queue(std::initializer_list<std::string_view> command, ReplyHandler handler);
  void flush();

  bool ready() const { return connection_ && connection_->ready(); }
  bool idle() const { return ready() && handlers_.empty(); }
  bool proven() const { return proven_; }  // Whether this connection has had a reply.
  bool has_input() const { return connection_ && connection_->has_input(); }
  // Since when it has been owed a reply and heard nothing.
  std::optional<Instant> waiting_since() const;
  // Changes whenever the connection does.
  std::uint64_t generation() const { return generation_; }

 private:
  void connect(Instant now);
  void watch();
  void wait(asio::posix::descriptor_base::wait_type type, bool& waiting);
  void pump();
  void meter(std::size_t bytes, Instant now);
  void fail(const ConnectionError& error);
  void give_up_round(const ConnectionError& error, Instant now);

  ConnectionSettings& settings_;
  FailureHandler on_failure_;
  asio::posix::stream_descriptor socket_;  // Only waits; `connection_` owns the descriptor.
  std::unique_ptr<Connection> connection_;
  std::deque<ReplyHandler> handlers_;
  std::uint64_t generation_ = 0;
  bool awaits_input_ = false;
  bool awaits_room_ = false;
  bool proven_ = false;
  Instant progress_at_{};
  Instant maintained_at_{};
  std::string password_;  // That this connection logged in with.

  std::optional<Duration> reply_time_;  // Since the first bytes of a reply that is unfinished.
  std::size_t bytes_this_second_ = 0;
  PeriodicTrigger second_{1s};

  Resolution resolution_;
  Instant resolved_at_{};
  std::optional<ConnectionError> round_error_;
  std::size_t peer_ = 0;          // Which of the host's addresses to try.
  std::size_t peers_failed_ = 0;  // In this round.
  int bare_closes_ = 0;
  Backoff backoff_{20ms, 3s, std::random_device{}()};
  Instant retry_at_{};
  Lifetime lifetime_;
};

}  // namespace precog::agent
