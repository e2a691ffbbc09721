#include "net/resolve.h"

#include <netdb.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <format>
#include <map>
#include <mutex>
#include <thread>

#include "net/connection_error.h"

namespace precog {
namespace {

SocketAddress unix_address(const std::string& path) {
  SocketAddress address{.size = sizeof(sockaddr_un)};
  auto& local = reinterpret_cast<sockaddr_un&>(address.storage);
  local.sun_family = AF_UNIX;
  path.copy(local.sun_path, sizeof local.sun_path - 1);
  return address;
}

// Returns getaddrinfo's status.
int look_up(const Endpoint& endpoint, int flags, std::vector<SocketAddress>& addresses) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  const int status =
      getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &list);
  if (status != 0) return status;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    auto& address = addresses.emplace_back(SocketAddress{.size = entry->ai_addrlen});
    std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
  }
  freeaddrinfo(list);
  return 0;
}

std::vector<SocketAddress> look_up_name(const Endpoint& endpoint) {
  std::vector<SocketAddress> addresses;
  if (const int status = look_up(endpoint, 0, addresses); status != 0) {
    throw ConnectionError{
        ConnectionError::Kind::dns,
        std::format("cannot resolve {}: {}", endpoint.host, gai_strerror(status))};
  }
  return addresses;
}

}  // namespace

Resolution share_lookup(const Endpoint& endpoint, Lookup lookup) {
  static std::mutex mutex;
  static std::map<std::string, Resolution> in_flight;
  const std::lock_guard lock{mutex};
  std::erase_if(in_flight, [](const auto& entry) {
    return entry.second.wait_for(std::chrono::seconds{}) == std::future_status::ready;
  });
  if (const auto found = in_flight.find(endpoint.name()); found != in_flight.end()) {
    return found->second;
  }
  std::packaged_task task{[endpoint, lookup = std::move(lookup)] { return lookup(endpoint); }};
  const Resolution resolution = task.get_future();
  try {
    std::thread{std::move(task)}.detach();
  } catch (const std::system_error& error) {
    throw ConnectionError{ConnectionError::Kind::local, error.what()};
  }
  return in_flight[endpoint.name()] = resolution;
}

Resolution resolve(const Endpoint& endpoint) {
  std::vector<SocketAddress> addresses;
  if (endpoint.is_unix()) addresses.push_back(unix_address(endpoint.socket_path));
  if (endpoint.is_unix() || look_up(endpoint, AI_NUMERICHOST, addresses) == 0) {
    std::promise<std::vector<SocketAddress>> known;
    known.set_value(std::move(addresses));
    return known.get_future();
  }
  return share_lookup(endpoint, look_up_name);
}

std::string numeric_host(const sockaddr& address) {
  if (address.sa_family != AF_INET && address.sa_family != AF_INET6) return {};
  const socklen_t size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(&address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

std::vector<Endpoint> numeric_endpoints(const Endpoint& name,
                                        const std::vector<SocketAddress>& addresses) {
  if (name.is_unix()) return {name};
  std::vector<Endpoint> endpoints;
  endpoints.reserve(addresses.size());
  for (const SocketAddress& address : addresses) {
    endpoints.push_back({.host = numeric_host(*address.get()), .port = name.port});
  }
  return endpoints;
}

}  // namespace precog
