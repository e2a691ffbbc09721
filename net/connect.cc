#include "net/connect.h"

#include <cerrno>
#include <system_error>
#include <utility>

namespace precog {
namespace {

ConnectionError::Kind kind_of_errno(int error) {
  using enum ConnectionError::Kind;
  switch (error) {
    case ECONNREFUSED:
    case ENOENT: return refused;
    case ECONNRESET:
    case EPIPE: return closed;
    case EAGAIN:  // A unix socket's backlog is full.
    case ETIMEDOUT:
    case EHOSTUNREACH:
    case EHOSTDOWN: return unreachable;
    default: return local;
  }
}

}  // namespace

std::expected<Descriptor, int> start_connect(const SocketAddress& peer) {
  Descriptor descriptor{
      socket(peer.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!descriptor) return std::unexpected{errno};
  if (connect(descriptor.get(), peer.get(), peer.size) != 0 && errno != EINPROGRESS)
    return std::unexpected{errno};
  return descriptor;
}

int connect_result(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

ConnectionError socket_error(int error) {
  return {kind_of_errno(error), std::generic_category().message(error)};
}

std::optional<ConnectionError> AddressRotation::fail(const ConnectionError& error,
                                                     std::size_t count) {
  using enum ConnectionError::Kind;
  const auto kind = error.kind();
  // An address that is of no use here, such as IPv6 in a container, must not hide what others said.
  if (!error_ || kind != local) error_ = error;
  if (kind == refused || kind == unreachable || kind == local) {
    ++index_;
    if (++failures_ < count) return std::nullopt;
  }
  failures_ = 0;
  return std::exchange(error_, std::nullopt);
}

void AddressRotation::succeed() {
  failures_ = 0;
  error_.reset();
}

void try_each_address(std::span<const SocketAddress> peers,
                      const std::function<void(const SocketAddress& peer, bool is_last)>& attempt) {
  for (AddressRotation rotation;;) {
    try {
      const SocketAddress& peer = rotation.current(peers);
      return attempt(peer, &peer == &peers.back());
    } catch (const ConnectionError& error) {
      if (auto reported = rotation.fail(error, peers.size())) throw *std::move(reported);
    }
  }
}

}  // namespace precog
