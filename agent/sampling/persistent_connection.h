#pragma once

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <deque>
#include <functional>
#include <initializer_list>
#include <memory>

#include "agent/lifetime.h"
#include "common/backoff.h"
#include "common/periodic_trigger.h"
#include "common/time.h"
#include "models/sample.h"
#include "net/connect.h"
#include "redis/connection.h"

namespace precog::agent {

// How long to wait before sending again an optional command that was refused. Each refusal shows in
// the server's error counts and ACL log.
inline constexpr Duration retry_refused_command_after = 10min;

// The status that a failure to connect stands for.
models::ConnectionStatus status_of(const ConnectionError& error);

// A connection on the event loop that keeps itself open. When it fails, the handlers of unanswered
// commands are dropped. A server that sends too much, too slowly or unasked fails it too.
class PersistentConnection {
 public:
  using ReplyHandler = std::function<void(const Reply&)>;
  // Not called when the server merely closes a connection that had been working.
  using FailureHandler = std::function<void(const ConnectionError&)>;
  using Callback = std::function<void()>;

  PersistentConnection(asio::io_context& loop, ConnectionSettings& settings)
      : settings_{settings}, socket_{loop} {}
  PersistentConnection(const PersistentConnection&) = delete;
  ~PersistentConnection() { close(); }

  void on_failure(FailureHandler handler) { on_failure_ = std::move(handler); }
  // Called each time that it has connected and logged in. What the callback queues is then sent.
  void on_open(Callback callback) { on_open_ = std::move(callback); }

  // Call on every tick: connects when it is time to, and gives up on a slow attempt. It does not
  // connect, even after a failure, until `may_connect` is set.
  void maintain(Instant now, bool may_connect);
  void close();
  // Closes a connection whose oldest command will evidently never be answered.
  void abandon();
  // Closes it, and starts afresh at `at`: with the addresses of `like`, or else with a new look-up.
  void restart(Instant at, const PersistentConnection* like = nullptr);
  // Replaces its socket with that of `other`, which must be idle and is left closed.
  void take_over(PersistentConnection& other);

  // Only while ready(). Commands go out together at flush(). `on_lost` is called if this is the
  // oldest unanswered command when the server hangs up or the connection is abandoned.
  void queue(std::initializer_list<std::string_view> command, ReplyHandler handler,
             Callback on_lost = {});
  void flush();

  bool is_open() const { return connection_ != nullptr; }
  bool ready() const { return connection_ && connection_->ready(); }
  bool idle() const { return ready() && handlers_.empty(); }
  bool has_replied() const { return has_replied_; }  // Since it last connected.
  bool has_input() const { return connection_ && connection_->has_input(); }
  // If a reply is pending, when it was asked for or its last bytes came.
  std::optional<Instant> waiting_since() const;
  // Changes whenever the connection does.
  std::uint64_t generation() const { return generation_; }

 private:
  struct Handlers {
    ReplyHandler on_reply;
    Callback on_lost;
  };

  void connect(Instant now);
  void adopt(std::unique_ptr<Connection> connection, Instant now);
  void watch();
  void wait(asio::posix::descriptor_base::wait_type type, bool& waiting);
  void on_ready();
  void enforce_limits(std::size_t bytes, Instant now);
  void fail(const ConnectionError& error);
  void give_up_round(const ConnectionError& error, Instant now);

  ConnectionSettings& settings_;
  FailureHandler on_failure_ = [](const ConnectionError&) {};
  Callback on_open_ = [] {};
  asio::posix::stream_descriptor socket_;  // Only waits; `connection_` owns the descriptor.
  std::unique_ptr<Connection> connection_;
  std::deque<Handlers> handlers_;
  std::uint64_t generation_ = 0;
  bool may_connect_ = false;
  bool awaits_input_ = false;
  bool awaits_room_ = false;
  bool has_replied_ = false;
  Instant opened_at_{};
  Instant progress_at_{};
  Instant maintained_at_{};
  std::string password_;  // The one that this connection logged in with.

  std::optional<Duration> reply_time_;  // Since the first bytes of a reply that is unfinished.
  std::size_t bytes_this_second_ = 0;
  PeriodicTrigger second_{1s};

  Resolution resolution_;
  Instant resolved_at_{};
  AddressRotation addresses_;
  int unanswered_closes_ = 0;
  int brief_connections_ = 0;  // In a row, that worked and were soon closed by the server.
  std::optional<Instant> failing_since_;
  Backoff backoff_{20ms, 3s, std::random_device{}()};
  Instant retry_at_{};
  Lifetime lifetime_;
};

}  // namespace precog::agent
