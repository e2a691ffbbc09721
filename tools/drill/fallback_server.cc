#include "tools/drill/fallback_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <algorithm>
#include <format>
#include <system_error>

#include "common/clock.h"
#include "common/text.h"

namespace precog::drill {

FallbackServer::FallbackServer() : epoll_{epoll_create1(EPOLL_CLOEXEC)} {
  const int on = 1;  // Accepted sockets inherit it.
  setsockopt(port_.fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (!epoll_ || listen(port_.fd(), SOMAXCONN) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot start the fallback"};
  }
  watch(port_.fd());
  thread_ = std::jthread{[this](const std::stop_token& stop) { serve(stop); }};
}

void FallbackServer::serve(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    // epoll_wait's own timeout is in whole milliseconds.
    std::array watched{pollfd{.fd = epoll_.get(), .events = POLLIN}};
    poll_until(watched, replies_.empty() ? clock_now() + 50ms : replies_.begin()->first);

    std::array<epoll_event, 64> events{};
    const int ready = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    for (int index = 0; index < ready; ++index) handle_readable(events[index].data.fd);
    while (!replies_.empty() && replies_.begin()->first <= clock_now()) {
      const ScheduledReply reply = std::move(replies_.extract(replies_.begin()).mapped());
      if (const auto peer = reply.peer.lock()) {
        send(peer->socket.get(), reply.bytes.data(), reply.bytes.size(), MSG_NOSIGNAL);
      }
    }
  }
}

void FallbackServer::handle_readable(int fd) {
  if (fd == port_.fd()) {
    const int accepted = accept4(fd, nullptr, nullptr, SOCK_CLOEXEC);
    if (accepted < 0) return;
    peers_[accepted] = std::make_shared<Peer>(Descriptor{accepted});
    watch(accepted);
  } else if (!read(peers_.at(fd))) {
    // Closing is not enough while a child that is being started still holds the socket.
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
    peers_.erase(fd);
  }
}

void FallbackServer::watch(int fd) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event);
}

// False if the peer has gone, or is not one of the drill's callers.
bool FallbackServer::read(const std::shared_ptr<Peer>& peer) try {
  std::array<char, 4096> buffer;
  const auto size = recv(peer->socket.get(), buffer.data(), buffer.size(), 0);
  if (size <= 0) return false;
  peer->commands.feed({buffer.data(), static_cast<std::size_t>(size)});
  while (const auto command = peer->commands.next()) admit(peer, *command);
  return true;
} catch (const std::exception&) {
  return false;
}

void FallbackServer::admit(const std::shared_ptr<Peer>& peer, const Reply& command) {
  const CallKind kind = command.elements.at(0).text == "EVAL" ? CallKind::script : CallKind::read;
  const int key = parse_number<int>(split_once(command.elements.back().text, ':').second).value();
  const Instant now = clock_now();
  arrivals_.add(now);

  Instant& slot = *std::ranges::min_element(free_at_);
  const bool has_room = slot <= now + longest_queue;
  if (has_room) slot = std::max(slot, now) + service_time(kind);
  peer->last_reply =
      std::max(peer->last_reply, has_room ? slot : now);  // Replies keep their order.
  replies_.emplace(peer->last_reply,
                   ScheduledReply{peer, has_room ? std::format("+{}{}\r\n", reply_prefix,
                                                               expected_reply({.key = key}))
                                                 : std::format("-{}is full\r\n", reply_prefix)});
}

}  // namespace precog::drill
