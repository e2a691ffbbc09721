#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <span>

#include "common/descriptor.h"
#include "net/connection_error.h"
#include "net/resolve.h"

// Opening stream sockets without blocking. The caller does the waiting.
namespace precog {

// A non-blocking socket that is connected or connecting to `peer`, or else errno.
std::expected<Descriptor, int> start_connect(const SocketAddress& peer);

// Call once such a socket is writable. Returns 0 if it has connected, or else errno.
int connect_result(int socket);

// The exception for an errno from a socket.
ConnectionError socket_error(int error);

// Chooses which of a name's addresses to try. It stays with one that works, and moves on from one
// that refuses, cannot be reached, or is of no use on this machine.
class AddressRotation {
 public:
  // `peers` must not be empty.
  const SocketAddress& current(std::span<const SocketAddress> peers) const {
    return peers[index_ % peers.size()];
  }

  // Returns the error to report, or nothing if another of the `count` addresses is to be tried now.
  std::optional<ConnectionError> fail(const ConnectionError& error, std::size_t count);
  void succeed();

 private:
  std::size_t index_ = 0;
  std::size_t failures_ = 0;  // Since the last success or reported error.
  std::optional<ConnectionError> error_;
};

// For a caller that blocks: calls `attempt(peer, is_last)` as an AddressRotation says, until it
// returns without a ConnectionError.
void try_each_address(std::span<const SocketAddress> peers,
                      const std::function<void(const SocketAddress& peer, bool is_last)>& attempt);

}  // namespace precog
