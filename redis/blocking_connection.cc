#include "redis/blocking_connection.h"

#include <poll.h>

#include <array>

#include "common/clock.h"
#include "net/connect.h"
#include "net/wakeup.h"

namespace precog {
namespace {

using Kind = ConnectionError::Kind;

constexpr std::chrono::milliseconds longest_tick{20};

[[noreturn]] void time_out() { throw ConnectionError{Kind::unreachable, "no answer in time"}; }

}  // namespace

BlockingConnection::BlockingConnection(const ConnectionSettings& settings, Instant deadline,
                                       int interrupt) {
  const Resolution resolution = resolve(settings.address.endpoint);
  while (resolution.wait_until(std::min(deadline, clock_now() + longest_tick)) !=
         std::future_status::ready) {
    if (clock_now() >= deadline || await_readable(interrupt, {})) {
      throw ConnectionError{Kind::dns, "the host's name did not resolve in time"};
    }
  }
  const auto connect = [&](const SocketAddress& peer, bool /*is_last*/) {
    // When the last address used up the time, or was interrupted, open no other.
    if (connection_ && (clock_now() >= deadline || await_readable(interrupt, {}))) time_out();
    connection_ = std::make_unique<Connection>(settings, peer);
    while (!connection_->ready()) {
      if (!wait(deadline, interrupt) && !connection_->ready()) time_out();
    }
  };
  try_each_address(resolution.get(), connect);
}

void BlockingConnection::expect_prompt_reply(Instant deadline) {
  connection_->flush();
  if (deadline > clock_now() + longest_tick) connection_->read_within_a_tick();
}

std::optional<Reply> BlockingConnection::receive(Instant deadline, int interrupt) {
  connection_->flush();
  auto reply = connection_->take_reply();
  for (bool may_wait = true; !reply && may_wait; reply = connection_->take_reply()) {
    may_wait = wait(deadline, interrupt);
  }
  return reply;
}

Reply BlockingConnection::require_reply(Instant deadline, int interrupt) {
  auto reply = receive(deadline, interrupt);
  if (!reply) time_out();
  return *std::move(reply);
}

void BlockingConnection::require_no_reply() {
  if (connection_->take_reply()) throw ConnectionError{Kind::protocol, "the server spoke unasked"};
}

Reply BlockingConnection::call(std::initializer_list<std::string_view> command, Duration timeout) {
  queue(command);
  return require_reply(clock_now() + timeout);
}

// Waits for the socket, and advances the connection. False at the deadline or the interrupt, even
// if bytes keep coming.
bool BlockingConnection::wait(Instant deadline, int interrupt) {
  // A poll before each read would slow a long reply by a sixth.
  if (connection_->filled_last_read()) {
    connection_->advance();
    return clock_now() < deadline;
  }
  const short events = connection_->wants_to_write() ? POLLIN | POLLOUT : POLLIN;
  std::array watched{pollfd{.fd = connection_->fd(), .events = events},
                     pollfd{.fd = interrupt, .events = POLLIN}};
  const auto left = std::max<std::chrono::nanoseconds>(deadline - clock_now(), {});
  const timespec timeout{.tv_sec = left.count() / std::nano::den,
                         .tv_nsec = left.count() % std::nano::den};
  if (ppoll(watched.data(), watched.size(), &timeout, nullptr) < 0) return errno == EINTR;
  if (watched[0].revents == 0) return false;
  connection_->advance();
  return left.count() > 0 && watched[1].revents == 0;
}

}  // namespace precog
