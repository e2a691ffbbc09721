#include "redis/connection.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <array>
#include <cerrno>
#include <utility>

#include "net/connect.h"

namespace precog {
namespace {

using Kind = ConnectionError::Kind;

// A larger buffer is freed, or every pooled connection would keep the memory of the longest command
// that it ever sent.
constexpr std::size_t largest_kept_buffer = 4U << 20;

bool is_ready(int fd, short events) {
  pollfd watched{.fd = fd, .events = events};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace

std::string password_of(const ConnectionSettings& settings) try {
  if (!settings.password) return settings.address.password;
  std::string password = settings.password();
  password.erase(password.find_last_not_of("\r\n") + 1);
  return password;
} catch (const std::exception&) {
  throw ConnectionError{Kind::auth, "the source of the password failed"};
}

Connection::Connection(const ConnectionSettings& settings, const SocketAddress& peer)
    : reader_{settings.reply_limit}, on_login_rejected_{settings.on_login_rejected} {
  auto socket = start_connect(peer);
  if (!socket) throw socket_error(socket.error());
  socket_ = *std::move(socket);
  const int on = 1;
  if (peer.storage.ss_family != AF_UNIX) setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);

  const RedisAddress& address = settings.address;
  if (address.tls) tls_.emplace(settings.tls.value(), fd(), address.endpoint.host);
  using Words = std::initializer_list<std::string_view>;
  const std::string password = password_of(settings);
  awaits_auth_ = !address.user.empty() || !password.empty();
  if (!address.user.empty()) {
    append_command(login_, Words{"AUTH", address.user, password});
  } else if (awaits_auth_) {
    append_command(login_, Words{"AUTH", password});
  }
  awaits_select_ = address.database != 0;
  if (awaits_select_) append_command(login_, Words{"SELECT", std::to_string(address.database)});
}

void Connection::queue(Command command) { append_command(queued_, command); }

void Connection::flush() {
  if (ready()) move_to_wire(queued_);
  if (tls_) tls_->take_output(wire_);
  while (sent_ < wire_.size()) {
    const auto size = send(fd(), &wire_[sent_], wire_.size() - sent_, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return;
    if (size < 0) throw socket_error(errno);
    sent_ += size;
  }
  wire_.clear();
  if (wire_.capacity() > largest_kept_buffer) wire_.shrink_to_fit();
  sent_ = 0;
}

void Connection::advance() try {
  if (phase_ == Phase::connecting) {
    if (!connected()) return;
    phase_ = Phase::tls_handshake;
  }
  if (phase_ == Phase::tls_handshake) {
    if (!tls_ || tls_->handshake()) {
      phase_ = Phase::logging_in;
      move_to_wire(login_);
    }
  } else {
    read(MSG_DONTWAIT);
  }
  if (phase_ == Phase::logging_in) check_login();
  flush();
} catch (const ConnectionError& error) {
  // A full server has no way to send its error before the handshake, so it only hangs up. A server
  // that dislikes the handshake sends an alert.
  if (error.kind() != Kind::closed || !tls_ || phase_ >= Phase::logging_in) throw;
  throw ConnectionError{Kind::full,
                        "the server hangs up before the TLS handshake: it is at maxclients, or is "
                        "a proxy with no backend"};
}

std::optional<Reply> Connection::take_reply() {
  if (!ready()) return std::nullopt;
  auto reply = reader_.next();
  if (reply) throw_if_rejected(*reply);
  return reply;
}

bool Connection::has_input() const { return is_ready(fd(), POLLIN); }

bool Connection::connected() const {
  if (!is_ready(fd(), POLLOUT)) return false;
  if (const int error = connect_result(fd()); error != 0) throw socket_error(error);
  return true;
}

void Connection::read_within_a_tick() {
  if (tls_ || !ready() || wants_to_write()) return;
  if (!std::exchange(may_block_, true)) {
    const timeval tick{.tv_usec = 1};
    if (setsockopt(fd(), SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof tick) != 0)
      throw socket_error(errno);
    fcntl(fd(), F_SETFL, 0);
  }
  read(0);
}

void Connection::read(int flags) {
  // A whole TLS record fits, so nothing stays inside OpenSSL where poll() cannot see it.
  std::array<char, 16384> buffer;
  if (tls_) {
    reader_.feed({buffer.data(), tls_->read(buffer)});
    return;
  }
  const auto size = recv(fd(), buffer.data(), buffer.size(), flags);
  filled_last_read_ = size == std::ssize(buffer);
  if (size == 0) throw ConnectionError{Kind::closed, "the server closed the connection"};
  if (size < 0 && errno != EAGAIN && errno != EINTR) throw socket_error(errno);
  if (size > 0) reader_.feed({buffer.data(), static_cast<std::size_t>(size)});
}

void Connection::check_login() {
  while (awaits_auth_ || awaits_select_) {
    const auto reply = reader_.next();
    if (!reply) return;
    throw_if_rejected(*reply);
    if (reply->is_error()) {
      if (awaits_auth_) fail_login("the server rejected the user or password");
      throw ConnectionError{Kind::protocol, "the server refused the database number"};
    }
    (awaits_auth_ ? awaits_auth_ : awaits_select_) = false;
  }
  phase_ = Phase::ready;
}

// These errors are about the connection, and come in place of the reply to any command.
void Connection::throw_if_rejected(const Reply& reply) const {
  if (!reply.is_error()) return;
  if (reply.text.starts_with("ERR max number of clients")) {
    throw ConnectionError{Kind::full, "the server has reached maxclients"};
  }
  if (reply.error_code() == "NOAUTH") fail_login("the server needs a password (NOAUTH)");
  if (reply.error_code() == "DENIED" && reply.text.contains("protected mode")) {
    throw ConnectionError{Kind::auth, "the server is in protected mode (DENIED)"};
  }
}

void Connection::fail_login(const char* reason) const {
  if (on_login_rejected_) on_login_rejected_();
  throw ConnectionError{Kind::auth, reason};
}

void Connection::move_to_wire(std::string& commands) {
  if (commands.empty()) return;
  if (tls_) {
    tls_->encrypt(commands);
  } else if (wire_.empty()) {
    wire_.swap(commands);
  } else {
    wire_ += commands;
  }
  commands.clear();
}

}  // namespace precog
