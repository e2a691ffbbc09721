#include "net/connect.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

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

void try_each_address(std::span<const SocketAddress> peers,
                      std::initializer_list<ConnectionError::Kind> try_next_after,
                      const std::function<void(const SocketAddress& peer, bool is_last)>& attempt) {
  for (const SocketAddress& peer : peers) {
    const bool is_last = &peer == &peers.back();
    try {
      return attempt(peer, is_last);
    } catch (const ConnectionError& error) {
      if (is_last || !std::ranges::contains(try_next_after, error.kind())) throw;
    }
  }
}

}  // namespace precog
