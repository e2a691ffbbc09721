#include "agent/relay/prober.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "agent/relay/shard_names.h"
#include "net/connect.h"

namespace precog::agent {
namespace {

constexpr std::string_view ping = "*1\r\n$4\r\nPING\r\n";

bool send_ping(const Descriptor& socket) {
  return ::send(socket.get(), ping.data(), ping.size(), MSG_NOSIGNAL) == std::ssize(ping);
}

}  // namespace

std::vector<ShardProbeResult> Prober::collect() {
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

void Prober::send(const ProbeRequest& request) {
  Probe& probe = probes_[request.shard];
  const bool sent = !request.redial && !probe.unanswered && !probe.sockets.empty() &&
                    send_ping(probe.sockets.front().descriptor);
  const auto result = sent ? std::nullopt : dial(request.shard, probe);
  probe.unanswered = !result;
  if (result) outcomes_.push_back({request.shard, *result});
}

void Prober::keep_only(const std::function<bool(const std::string&)>& wanted) {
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
    return ProbeResult::local_error;
  }
  auto result = ProbeResult::local_error;
  for (const SocketAddress& peer : peers) {
    auto descriptor = start_connect(peer);
    // On this host the connection is made or refused already, so sending at once saves a tick.
    const bool sent = descriptor && send_ping(*descriptor);
    const int error = descriptor ? errno : descriptor.error();
    if (sent || (descriptor && error == EAGAIN)) {
      probe.sockets.push_back({*std::move(descriptor), sent});
    } else if (error == ECONNREFUSED || error == EHOSTUNREACH || error == EAGAIN) {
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
    socket.has_replied = true;
    std::swap(socket, probe.sockets.front());
    probe.sockets.resize(1);
    return ProbeResult::reply;
  }
  // When a working connection closes, the server may have died, so a new connection must tell.
  if (socket.has_replied) return dial(shard, probe);
  probe.sockets.clear();
  return ProbeResult::hang_up;
}

}  // namespace precog::agent
