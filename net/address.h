#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The parsers throw std::invalid_argument. Their messages never quote the input, which may hold a
// password.
namespace precog {

// Where a server listens: a host and port, or a unix socket.
struct Endpoint {
  std::string host;  // Lower case, and IPv6 in its shortest form without brackets.
  std::uint16_t port = 0;
  std::string socket_path;

  bool is_unix() const { return !socket_path.empty(); }
  bool is_local() const;  // Whether only this machine can reach it.

  // "host:port", "[v6]:port" or "unix:/path": a shard's name in verdicts.
  std::string name() const;
  // Other names that are sure to mean the same.
  std::vector<std::string> aliases() const;

  bool operator==(const Endpoint&) const = default;
};

struct RedisAddress {
  Endpoint endpoint;
  bool tls = false;
  std::string user;
  std::string password;
  int database = 0;
  std::string group;  // From "?name=": the Sentinel set that is meant, or what to call a Cluster.
};

// Takes redis://, rediss://, valkey://, valkeys://, tcp:// and unix:// URLs, a bare host with or
// without a port, and the absolute path of a socket.
RedisAddress parse_redis_address(std::string_view text);
// The same, but for the default port.
RedisAddress parse_sentinel_address(std::string_view text);

// Takes a host name or an IP address, with no port.
std::string parse_host(std::string_view text);

inline constexpr std::string_view default_agent_address = "127.0.0.1:6479";

// Takes host:port, a host, a port, tcp://host:port and unix:/path.
Endpoint parse_agent_address(std::string_view text);

}  // namespace precog
