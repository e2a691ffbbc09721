#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "net/resolve.h"

// Without TLS, orders come over a unix socket, where the kernel vouches for the caller. Over TCP
// the caller may be a service mesh or a port forwarder that speaks for anyone.
namespace precog::agent {

// The control socket that goes with a numeric address and port: "precog/127.0.0.1:6479" in the
// abstract namespace. Like the port, it needs no file, belongs to one network namespace, and is
// freed when its process ends.
std::string control_socket_name(const Endpoint& numeric);
SocketAddress control_socket_address(const Endpoint& numeric);

struct UnixIdentity {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> other_groups;
};

UnixIdentity own_identity();
// Of the process at the other end. Nothing unless it is a unix socket.
std::optional<UnixIdentity> peer_identity(int socket);

// Whether the caller is root, or has the agent's user or group.
bool may_give_orders(const UnixIdentity& caller, const UnixIdentity& agent);

}  // namespace precog::agent
