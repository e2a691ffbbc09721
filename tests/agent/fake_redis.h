#pragma once

#include <sys/socket.h>

#include <atomic>
#include <format>
#include <functional>
#include <list>
#include <map>
#include <thread>

#include "redis/resp.h"
#include "tools/lab/reserved_port.h"

namespace precog {

// A server on loopback that sends replies which no real one would.
class FakeRedis {
 public:
  // Returns false once the peer has gone. Sending nothing hangs up.
  using Send = std::function<bool(std::string_view)>;
  using Handler = std::function<void(const Send&)>;

  // Takes a handler for each command's name. PING has a default, and other commands get an error.
  explicit FakeRedis(std::map<std::string, Handler> handlers) : handlers_{std::move(handlers)} {
    handlers_.try_emplace("PING", replies("+PONG\r\n"));
    listen(port_.fd(), SOMAXCONN);
    thread_ = std::jthread{[this] { run(); }};
  }

  ~FakeRedis() { shutdown(port_.fd(), SHUT_RDWR); }

  std::string address() const { return port_.address(); }
  int accepted() const { return accepted_; }

  static void hang_up(const Send& send) { send({}); }
  static Handler replies(std::string bytes) {
    return [bytes = std::move(bytes)](const Send& send) { send(bytes); };
  }
  static std::string bulk(const std::string& text) {
    return std::format("${}\r\n{}\r\n", text.size(), text);
  }

 private:
  void run() {
    std::list<Descriptor> peers;
    std::list<std::jthread> threads;
    while (Descriptor peer{accept4(port_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      ++accepted_;
      threads.emplace_back([this, fd = peers.emplace_back(std::move(peer)).get()] { serve(fd); });
    }
    for (const Descriptor& peer : peers) shutdown(peer.get(), SHUT_RDWR);
  }

  void serve(int fd) const {
    const Send send = [fd](std::string_view bytes) {
      if (bytes.empty()) shutdown(fd, SHUT_RDWR);
      return ::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
    };
    ReplyReader commands{1 << 20};
    std::string buffer(4096, '\0');
    for (ssize_t size = 0; (size = recv(fd, buffer.data(), buffer.size(), 0)) > 0;) {
      commands.feed({buffer.data(), static_cast<std::size_t>(size)});
      while (const auto command = commands.next()) {
        const auto known = handlers_.find(command->elements.at(0).text);
        (known == handlers_.end() ? replies("-ERR unknown command\r\n") : known->second)(send);
      }
    }
  }

  std::map<std::string, Handler> handlers_;
  std::atomic<int> accepted_ = 0;
  lab::ReservedPort port_;
  std::jthread thread_;
};

}  // namespace precog
