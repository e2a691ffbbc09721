#include "agent/serving/control_socket.h"

#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

namespace precog::agent {

std::string control_socket_name(const Endpoint& numeric) { return "precog/" + numeric.name(); }

SocketAddress control_socket_address(const Endpoint& numeric) {
  SocketAddress address;
  auto& local = reinterpret_cast<sockaddr_un&>(address.storage);
  local.sun_family = AF_UNIX;
  // The first byte stays zero, which makes the name an abstract one.
  const auto length =
      control_socket_name(numeric).copy(&local.sun_path[1], sizeof local.sun_path - 1);
  address.size = offsetof(sockaddr_un, sun_path) + 1 + length;
  return address;
}

UnixIdentity own_identity() {
  std::vector<gid_t> groups(std::max(getgroups(0, nullptr), 0));
  groups.resize(std::max(getgroups(static_cast<int>(groups.size()), groups.data()), 0));
  return {geteuid(), getegid(), std::move(groups)};
}

std::optional<UnixIdentity> peer_identity(int socket) {
  const auto get = [&](int option, auto& value) {
    socklen_t size = sizeof value;
    return getsockopt(socket, SOL_SOCKET, option, &value, &size) == 0;
  };
  int family = 0;
  ucred peer{};
  if (!get(SO_DOMAIN, family) || family != AF_UNIX || !get(SO_PEERCRED, peer)) return std::nullopt;
  socklen_t size = 0;
  getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);  // Fails, and gives the size.
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) groups.clear();
  return UnixIdentity{peer.uid, peer.gid, std::move(groups)};
}

bool may_give_orders(const UnixIdentity& caller, const UnixIdentity& agent) {
  return caller.user == 0 || caller.user == agent.user || caller.group == agent.group ||
         std::ranges::contains(caller.other_groups, agent.group);
}

}  // namespace precog::agent
