#pragma once

#include <sys/socket.h>

#include <functional>
#include <list>
#include <map>
#include <thread>

#include "redis/resp.h"
#include "tools/lab/scratch.h"

namespace precog {

// A server on loopback that says what no real one would.
class FakeRedis {
 public:
  using Send = std::function<bool(std::string_view)>;  // False once the peer has gone.
  using ProbeReply = std::function<void(const Send&)>;

  // By a command's name. But for PING, the others are unknown.
  explicit FakeRedis(std::map<std::string, ProbeReply> answers) : answers_{std::move(answers)} {
    answers_.try_emplace("PING", says("+PONG\r\n"));
    listen(port_.fd(), SOMAXCONN);
    thread_ = std::thread{[this] { run(); }};
  }

  ~FakeRedis() {
    shutdown(port_.fd(), SHUT_RDWR);
    thread_.join();
  }

  std::string address() const { return port_.address(); }

  static ProbeReply says(std::string bytes) {
    return [bytes = std::move(bytes)](const Send& send) { send(bytes); };
  }
  static std::string bulk(const std::string& text) {
    return "$" + std::to_string(text.size()) + "\r\n" + text + "\r\n";
  }

 private:
  void run() const {
    std::list<Descriptor> peers;
    std::list<std::jthread> threads;
    while (Descriptor peer{accept4(port_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      threads.emplace_back([this, fd = peers.emplace_back(std::move(peer)).get()] { serve(fd); });
    }
    for (const Descriptor& peer : peers) shutdown(peer.get(), SHUT_RDWR);
  }

  void serve(int fd) const {
    const Send send = [fd](std::string_view bytes) {
      return ::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
    };
    ReplyReader commands{1 << 20};
    std::string buffer(4096, '\0');
    for (ssize_t size = 0; (size = recv(fd, buffer.data(), buffer.size(), 0)) > 0;) {
      commands.feed({buffer.data(), static_cast<std::size_t>(size)});
      while (const auto command = commands.next()) {
        const auto known = answers_.find(command->elements.at(0).text);
        (known == answers_.end() ? says("-ERR unknown command\r\n") : known->second)(send);
      }
    }
  }

  std::map<std::string, ProbeReply> answers_;
  lab::ReservedPort port_;
  std::thread thread_;
};

}  // namespace precog
