#include "agent/relay/prober.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "agent/relay/names.h"
#include "net/connection_error.h"

namespace precog::agent {
namespace {

constexpr std::string_view ping = "*1\r\n$4\r\nPING\r\n";

bool send_ping(const Descriptor& socket) {
  return ::send(socket.get(), ping.data(), ping.size(), MSG_NOSIGNAL) == std::ssize(ping);
}

}  // namespace

std::vector<ProbeOutcome> Prober::collect() {
  std::vector<pollfd> watched;
  for (const auto& [shard, probe] : probes_) {
    if (!probe.unanswered) continue;
    for (const Socket& socket : probe.sockets) {
      const short events = socket.connected ? POLLIN : POLLOUT;
      watched.push_back({.fd = socket.descriptor.get(), .events = events});
    }
  }
  poll(watched.data(), watched.size(), 0);
  auto first = watched.begin();
  for (auto& [shard, probe] : probes_) {
    if (!probe.unanswered) continue;
    const auto last = first + std::ssize(probe.sockets);
    const auto ready = std::find_if(first, last, [](const pollfd& fd) { return fd.revents != 0; });
    const auto result = ready == last ? std::nullopt : advance(shard, probe, ready - first);
    first = last;
    if (!result) continue;
    probe.unanswered = false;
    outcomes_.push_back({shard, *result});
  }
  return std::exchange(outcomes_, {});
}

void Prober::send(const ProbeOrder& order) {
  Probe& probe = probes_[order.shard];
  const bool sent = !order.redial && !probe.unanswered && !probe.sockets.empty() &&
                    send_ping(probe.sockets.front().descriptor);
  const auto result = sent ? std::nullopt : dial(order.shard, probe);
  probe.unanswered = !result;
  if (result) outcomes_.push_back({order.shard, *result});
}

void Prober::keep(const std::function<bool(const std::string&)>& wanted) {
  std::erase_if(probes_, [&](const auto& probe) { return !wanted(probe.first); });
}

std::optional<ProbeResult> Prober::dial(const std::string& shard, Probe& probe) {
  probe.sockets.clear();
  std::vector<SocketAddress> peers;
  try {
    if (!probe.resolution.valid()) probe.resolution = resolve(address_of(shard).value());
    if (probe.resolution.wait_for(0s) != std::future_status::ready) return ProbeResult::not_sent;
    peers = probe.resolution.get();
  } catch (const ConnectionError&) {
    probe.resolution = {};
    return ProbeResult::unable;
  }
  auto result = ProbeResult::unable;
  for (const SocketAddress& peer : peers) {
    Descriptor descriptor{
        socket(peer.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!descriptor) continue;
    const bool begun =
        connect(descriptor.get(), peer.get(), peer.size) == 0 || errno == EINPROGRESS;
    // On this host the connection is made or refused already, which saves a tick.
    const bool sent = begun && send_ping(descriptor);
    if (sent || (begun && errno == EAGAIN)) {
      probe.sockets.push_back({std::move(descriptor), sent});
    } else if (errno == ECONNREFUSED || errno == EHOSTUNREACH || errno == EAGAIN) {
      result = ProbeResult::failure;
    }
  }
  return probe.sockets.empty() ? std::optional{result} : std::nullopt;
}

std::optional<ProbeResult> Prober::advance(const std::string& shard, Probe& probe,
                                           std::size_t index) {
  Socket& socket = probe.sockets[index];
  if (!socket.connected) {
    // A server at maxclients says so and hangs up before the PING can be sent.
    char byte = 0;
    socket.connected = recv(socket.descriptor.get(), &byte, 1, MSG_PEEK) >= 0 ||
                       (errno == EAGAIN && send_ping(socket.descriptor));
    if (socket.connected) return std::nullopt;
    probe.sockets.erase(probe.sockets.begin() + static_cast<std::ptrdiff_t>(index));
    return probe.sockets.empty() ? std::optional{ProbeResult::failure} : std::nullopt;
  }
  std::array<char, 4096> reply;
  if (recv(socket.descriptor.get(), reply.data(), reply.size(), 0) > 0) {
    socket.proven = true;
    std::swap(socket, probe.sockets.front());
    probe.sockets.resize(1);
    return ProbeResult::reply;
  }
  // The end of a connection that had been working may be the end of the server.
  if (socket.proven) return dial(shard, probe);
  probe.sockets.clear();
  return ProbeResult::hang_up;
}

}  // namespace precog::agent
