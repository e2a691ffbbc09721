#pragma once

#include <precog/reply.h>

#include <functional>
#include <optional>
#include <string>

#include "common/descriptor.h"
#include "net/address.h"
#include "net/connection_error.h"
#include "net/resolve.h"
#include "net/tls.h"
#include "redis/resp.h"

namespace precog {

struct ConnectionSettings {
  RedisAddress address;
  std::optional<TlsContext> tls;          // Needed when the address asks for TLS.
  std::size_t reply_limit = 1024U << 20;  // Redis's longest string is half of this.
  std::function<std::string()> password;  // If set, it overrides the address's password.
  // Called when a server rejects the login, so that `password` can look for a newer one.
  std::function<void()> on_login_rejected;
};

// The password that a new connection would send. Throws ConnectionError.
std::string password_of(const ConnectionSettings& settings);

// One connection to Redis that never blocks and owns no event loop: its owner waits on fd() and
// calls advance(). It connects, sets up TLS, logs in and selects the database; commands stay
// queued until all of that has succeeded. Any call may throw ConnectionError, which ends it.
class Connection {
 public:
  Connection(const ConnectionSettings& settings, const SocketAddress& peer);

  void queue(Command command);
  // Sends as much as the socket takes.
  void flush();
  // Call when fd() is ready: reads once, so that a flood cannot hold the caller, and flushes.
  void advance();
  // The one call that blocks: until input comes or the kernel's clock ticks, 20 ms at worst. It
  // spares a prompt reply the cost of poll(). Does nothing under TLS or with output unsent.
  void read_within_a_tick();
  // The next whole reply among those read.
  std::optional<Reply> take_reply();

  int fd() const { return socket_.get(); }
  bool ready() const { return phase_ == Phase::ready; }
  bool filled_last_read() const { return filled_last_read_; }  // So more has probably come.
  bool wants_to_write() const { return phase_ == Phase::connecting || sent_ < wire_.size(); }
  // Whether advance() would find something to do.
  bool has_input() const;
  std::size_t bytes_received() const { return reader_.bytes_fed(); }

 private:
  enum class Phase { connecting, tls_handshake, logging_in, ready };

  bool connected() const;
  void read(int flags);
  void check_login();
  void throw_if_rejected(const Reply& reply) const;
  [[noreturn]] void fail_login(const char* reason) const;
  void move_to_wire(std::string& commands);

  Descriptor socket_;
  std::optional<TlsSession> tls_;
  ReplyReader reader_;
  Phase phase_ = Phase::connecting;
  std::function<void()> on_login_rejected_;
  std::string login_;
  bool awaits_auth_ = false;
  bool awaits_select_ = false;
  bool may_block_ = false;
  bool filled_last_read_ = false;
  std::string queued_;
  std::string wire_;
  std::size_t sent_ = 0;  // Of `wire_`.
};

}  // namespace precog
