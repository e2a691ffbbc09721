#include "subscription/default_agent.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <precog/subscription.h>
#include <pwd.h>

#include <algorithm>
#include <array>
#include <format>
#include <fstream>
#include <sstream>
#include <vector>

#include "net/connect.h"

namespace precog {
namespace {

// Loopback connects at once, unless the listener's backlog is full.
constexpr int loopback_timeout_ms = 50;

using PasswdBuffer = std::array<char, 4096>;

// The users whose listening sockets could take a connection to this port of 127.0.0.1.
std::vector<uid_t> listening_users(std::uint16_t port) {
  // The kernel prints an address as 32-bit words in the machine's byte order.
  const auto word = [](std::uint32_t value) { return std::format("{:08X}", htonl(value)); };
  const std::string any = word(INADDR_ANY);
  const std::string loopback = word(INADDR_LOOPBACK);
  const std::string mapped = any + any + word(0xFFFF);
  std::array addresses{any, loopback, any + any + any + any, mapped + any, mapped + loopback};
  for (std::string& address : addresses) address += std::format(":{:04X}", port);

  std::vector<uid_t> users;
  for (const char* path : {"/proc/thread-self/net/tcp", "/proc/thread-self/net/tcp6"}) {
    std::ifstream table{path};
    std::string line;
    std::getline(table, line);  // The headings.
    while (std::getline(table, line)) {
      std::istringstream columns{line};
      std::string local;
      std::string state;
      std::string skip;
      uid_t user = 0;
      columns >> skip >> local >> skip >> state >> skip >> skip >> skip >> user;
      if (!columns || state != "0A") break;  // Listening sockets come first.
      if (std::ranges::contains(addresses, local)) users.push_back(user);
    }
  }
  return users;
}

std::expected<Descriptor, DialFailure> connect_and_check(const Endpoint& agent) {
  auto socket = start_connect(resolve(agent).get().front());
  int error = socket.error_or(0);
  if (socket) {
    pollfd writable{.fd = socket->get(), .events = POLLOUT};
    error = poll(&writable, 1, loopback_timeout_ms) > 0 ? connect_result(socket->get()) : ETIMEDOUT;
  }
  if (error != 0) {
    return std::unexpected{DialFailure{error == ECONNREFUSED ? "the connection was refused"
                                                             : socket_error(error).what()}};
  }
  const auto users = listening_users(agent.port);
  if (users.empty()) {
    return std::unexpected{DialFailure{
        "/proc does not show who listens there; to trust it anyway, give its address", true}};
  }
  const auto stranger = std::ranges::find_if_not(users, is_trusted_user);
  if (stranger != users.end())
    return std::unexpected{DialFailure{distrust_reason(*stranger), true}};
  const int on = 1;
  setsockopt(socket->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return *std::move(socket);
}

}  // namespace

Endpoint parse_subscribed_agent(std::string_view text) {
  return parse_agent_address(text == default_agent ? default_agent_address : text);
}

bool is_trusted_user(uid_t user) {
  if (user == 0 || user == geteuid()) return true;
  passwd entry{};
  passwd* found = nullptr;
  PasswdBuffer buffer{};
  getpwnam_r("precog", &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr && found->pw_uid == user;
}

std::string describe_user(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  PasswdBuffer buffer{};
  getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? std::format("{} (uid {})", found->pw_name, user)
                          : std::format("uid {}", user);
}

std::string distrust_reason(uid_t user) {
  return std::format(
      "what listens there belongs to {}, not to root, precog or this process's user; to trust it, "
      "give its address",
      describe_user(user));
}

// The connection that is kept lies between two checks. After one check alone, a stranger could have
// accepted it and then left the port to the real agent.
std::expected<Descriptor, DialFailure> connect_if_trusted(const Endpoint& agent) {
  return connect_and_check(agent).and_then([&](const auto&) { return connect_and_check(agent); });
}

}  // namespace precog
