#pragma once

#include <sys/socket.h>

#include <chrono>
#include <functional>
#include <future>
#include <vector>

#include "net/address.h"

namespace precog {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

// Yields at least one address, or throws ConnectionError. Destroying it does not wait for DNS.
using Resolution = std::shared_future<std::vector<SocketAddress>>;

// Ready at once for a numeric host or a unix socket. A name is looked up on a thread of its own,
// because getaddrinfo has no deadline and a shared thread would let one slow name delay the rest.
Resolution resolve(const Endpoint& endpoint);

// Of an IPv4 or IPv6 address. Empty for another kind.
std::string numeric_host(const sockaddr& address);

// What `name` resolved to, as endpoints that need no look-up.
std::vector<Endpoint> numeric_endpoints(const Endpoint& name,
                                        const std::vector<SocketAddress>& addresses);

// Starts `lookup` on a thread, unless one for this endpoint is still running, whose answer is then
// shared. So a name server that hangs costs one thread for each endpoint.
using Lookup = std::function<std::vector<SocketAddress>(const Endpoint&)>;
Resolution share_lookup(const Endpoint& endpoint, Lookup lookup);

}  // namespace precog
