#include "agent/serving/acceptor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstring>
#include <format>
#include <set>

#include "agent/log.h"
#include "agent/serving/control_socket.h"
#include "common/clock.h"
#include "net/resolve.h"

namespace precog::agent {
namespace {

constexpr Duration accept_retry_after = 100ms;
constexpr int unacknowledged_ms = 20'000;  // As gRPC has it on sockets of its own.

[[noreturn]] void cannot_listen(const Endpoint& endpoint, const std::string& reason) {
  throw std::runtime_error{std::format("cannot listen on {}: {}", endpoint.name(), reason)};
}

// Either wildcard, 0.0.0.0 or ::, means both IPv4 and IPv6.
std::vector<SocketAddress> addresses_of(const Endpoint& endpoint) {
  if (endpoint.host != "0.0.0.0" && endpoint.host != "::") return resolve(endpoint).get();
  return {resolve({"0.0.0.0", endpoint.port}).get().front(),
          resolve({"::", endpoint.port}).get().front()};
}

// Removes a socket file that nobody listens on. One that is in use stays, and binding then fails.
void remove_stale_socket(const Endpoint& endpoint) {
  struct stat file{};
  if (stat(endpoint.socket_path.c_str(), &file) != 0) return;
  if (!S_ISSOCK(file.st_mode)) cannot_listen(endpoint, "another file is there");
  const SocketAddress address = resolve(endpoint).get().front();
  const Descriptor trial{socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (connect(trial.get(), address.get(), address.size) != 0 && errno == ECONNREFUSED) {
    unlink(endpoint.socket_path.c_str());
  }
}

// Accepted sockets inherit the options. Those that do not apply to the family have no effect.
bool listen_on(const Descriptor& socket, const SocketAddress& address) {
  if (!socket) return false;
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket.get(), level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(IPPROTO_IPV6, IPV6_V6ONLY, 1);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, unacknowledged_ms);
  return bind(socket.get(), address.get(), address.size) == 0 &&
         listen(socket.get(), SOMAXCONN) == 0;
}

// The kernel hands out the lowest free number, so this keeps the last quarter from callers.
bool is_reserved(int fd) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(fd) >= limit.rlim_cur / 4 * 3;
}

}  // namespace

Acceptor::Acceptor(Endpoint endpoint, bool with_control_sockets) : endpoint_{std::move(endpoint)} {
  if (endpoint_.is_unix()) remove_stale_socket(endpoint_);
  std::set<std::string> hosts;
  int error = 0;
  for (const SocketAddress& address : addresses_of(endpoint_)) {
    if (!hosts.insert(numeric_host(*address.get())).second) continue;
    Descriptor made{
        socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (listen_on(made, address)) {
      sockets_.push_back(std::move(made));
      continue;
    }
    error = errno;
    // A machine may lack IPv6.
    if (error != EADDRNOTAVAIL && error != EAFNOSUPPORT)
      cannot_listen(endpoint_, std::strerror(error));
  }
  if (sockets_.empty()) cannot_listen(endpoint_, std::strerror(error));
  if (!with_control_sockets || endpoint_.is_unix()) return;
  // These are the names that callers try first, so no other process may have them.
  if (hosts.contains("0.0.0.0")) hosts.insert({"127.0.0.1", "::1"});
  listen_for_orders(hosts);
}

void Acceptor::listen_for_orders(const std::set<std::string>& hosts) {
  for (const std::string& host : hosts) {
    const Endpoint numeric{host, endpoint_.port};
    Descriptor made{socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!listen_on(made, control_socket_address(numeric))) {
      const char* reason = std::strerror(errno);
      cannot_listen({.socket_path = "@" + control_socket_name(numeric)}, reason);
    }
    sockets_.push_back(std::move(made));
  }
}

Acceptor::~Acceptor() {
  stop_.raise();
  if (thread_.joinable()) thread_.join();
  if (endpoint_.is_unix()) unlink(endpoint_.socket_path.c_str());
}

void Acceptor::open(Handler handler) {
  thread_ = std::thread{[this, handler = std::move(handler)] {
    std::vector watched{pollfd{.fd = stop_.fd(), .events = POLLIN}};
    for (const Descriptor& each : sockets_) watched.push_back({.fd = each.get(), .events = POLLIN});
    while (watched.front().revents == 0) {
      // It fails if the limit on descriptors has been lowered below their number.
      if (poll(watched.data(), watched.size(), -1) < 0)
        std::this_thread::sleep_for(accept_retry_after);
      for (const Descriptor& each : sockets_) admit(each.get(), handler);
    }
  }};
}

void Acceptor::admit(int listening, const Handler& handler) {
  const int accepted = accept4(listening, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (accepted < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
  if (accepted >= 0 && !is_reserved(accepted)) return handler(listening, accepted);
  if (warning_trigger_.due(clock_now())) {
    log::warn(std::format("connections to {} are being turned away; raise the limit on open files",
                          endpoint_.name()));
  }
  if (accepted >= 0) {
    close(accepted);
  } else {
    std::this_thread::sleep_for(accept_retry_after);
  }
}

}  // namespace precog::agent
