#include "tools/lab/tcp_forwarder.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <array>
#include <vector>

namespace precog::lab {
namespace {

Descriptor without_delay(int fd) {
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return Descriptor{fd};
}

Descriptor connect_to(std::uint16_t port) {
  const sockaddr_in server{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  Descriptor result = without_delay(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // A failure shows as a hang-up on the first read.
  std::ignore = connect(result.get(), reinterpret_cast<const sockaddr*>(&server), sizeof server);
  return result;
}

}  // namespace

TcpForwarder::TcpForwarder(std::uint16_t server_port) : server_port_{server_port} {
  listen(port_.fd(), SOMAXCONN);
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

void TcpForwarder::run(const std::stop_token& stop) {
  std::vector<Descriptor> ends;  // In pairs: each client, then its server.
  std::array<char, 65536> buffer{};
  while (!stop.stop_requested()) {
    std::vector<pollfd> watched;
    watched.reserve(ends.size() + 1);
    for (const Descriptor& end : ends) watched.push_back({.fd = end.get(), .events = POLLIN});
    watched.push_back({.fd = port_.fd(), .events = POLLIN});
    poll(watched.data(), watched.size(), 20);

    for (std::size_t i = 0; i < ends.size(); ++i) {
      if (watched[i].revents == 0 || !ends[i]) continue;
      const auto size = recv(ends[i].get(), buffer.data(), buffer.size(), 0);
      if (size <= 0) {
        ends[i] = Descriptor{};
        ends[i ^ 1] = Descriptor{};
        if (i / 2 < 64) closed_ |= std::uint64_t{1} << i / 2;
      } else if (i / 2 >= 64 || (silenced_ >> i / 2 & 1) == 0) {
        send(ends[i ^ 1].get(), buffer.data(), size, MSG_NOSIGNAL);
      }
    }
    if (watched.back().revents == 0) continue;
    ends.push_back(without_delay(accept4(port_.fd(), nullptr, nullptr, SOCK_CLOEXEC)));
    ends.push_back(connect_to(server_port_));
    ++accepted_;
  }
}

}  // namespace precog::lab
