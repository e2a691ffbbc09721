#pragma once

#include <expected>
#include <functional>
#include <initializer_list>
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

// Calls `attempt(peer, is_last)` for each of `peers`, which must not be empty, until one returns.
// A ConnectionError of a kind in `try_next_after` moves on to the next address. Any other
// exception, and whatever the last address throws, reaches the caller.
void try_each_address(std::span<const SocketAddress> peers,
                      std::initializer_list<ConnectionError::Kind> try_next_after,
                      const std::function<void(const SocketAddress& peer, bool is_last)>& attempt);

}  // namespace precog
