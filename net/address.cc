#include "net/address.h"

#include <arpa/inet.h>
#include <sys/un.h>
#include <uriparser/Uri.h>

#include <algorithm>
#include <array>
#include <format>
#include <stdexcept>

#include "common/text.h"

namespace precog {
namespace {

constexpr std::uint16_t redis_port = 6379;
constexpr std::uint16_t sentinel_port = 26379;
constexpr std::uint16_t agent_port = 6479;
constexpr std::size_t longest_address = 8192;
constexpr auto npos = std::string_view::npos;

[[noreturn]] void refuse(const char* reason) { throw std::invalid_argument{reason}; }

// Decodes once. A '+' stays, and so does a '%' that starts no escape.
std::string percent_decoded(std::string_view text) {
  std::string decoded{text};
  const char* end = uriUnescapeInPlaceExA(decoded.data(), URI_FALSE, URI_BR_DONT_TOUCH);
  decoded.resize(end - decoded.data());
  return decoded;
}

std::optional<std::string> shortest_ipv6(std::string_view text) {
  const auto [digits, zone] = split_once(text, '%');
  in6_addr address{};
  if (inet_pton(AF_INET6, std::string{digits}.c_str(), &address) != 1) return std::nullopt;
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const std::string shortest = inet_ntop(AF_INET6, &address, buffer.data(), buffer.size());
  return zone.empty() ? shortest : std::format("{}%{}", shortest, zone);
}

std::uint16_t parse_port(std::string_view text) {
  const auto port = parse_number<std::uint16_t>(text).value_or(0);
  if (port == 0) refuse("the port must be a number from 1 to 65535");
  return port;
}

Endpoint parse_ipv6(std::string_view text, std::uint16_t default_port) {
  if (text.starts_with('[')) {
    const auto [inside, after] = split_once(text.substr(1), ']');
    const auto host = shortest_ipv6(inside);
    if (!host || !text.contains(']') || !(after.empty() || after.starts_with(':'))) {
      refuse("an IPv6 address is written as [::1]:6379");
    }
    return {.host = *host, .port = after.empty() ? default_port : parse_port(after.substr(1))};
  }
  // Redis prints IPv6 without brackets, and always with a port.
  const auto colon = text.rfind(':');
  if (const auto host = shortest_ipv6(text.substr(0, colon))) {
    return {.host = *host, .port = parse_port(text.substr(colon + 1))};
  }
  if (const auto host = shortest_ipv6(text)) return {.host = *host, .port = default_port};
  refuse("the address has too many colons; write host:port, or [::1]:6379 for IPv6");
}

Endpoint parse_host_and_port(std::string_view text, std::uint16_t default_port) {
  if (text.starts_with('[') || std::ranges::count(text, ':') > 1) {
    return parse_ipv6(text, default_port);
  }
  const auto [host, port] = split_once(text, ':');
  if (host.empty()) refuse("the address has no host");
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
  };
  if (!std::ranges::all_of(host, allowed)) {
    refuse("a host name may hold only letters, digits, dots, hyphens and underscores");
  }
  if (parse_number<std::uint64_t>(host)) refuse("the host is a bare number; write host:port");
  return {.host = lower_case(host), .port = host == text ? default_port : parse_port(port)};
}

Endpoint parse_socket_path(std::string_view path) {
  if (!path.starts_with('/')) refuse("a unix socket needs an absolute path: unix:///run/name.sock");
  if (path.size() >= sizeof(sockaddr_un::sun_path)) refuse("the unix socket's path is too long");
  return {.socket_path = std::string{path}};
}

int parse_database(std::string_view text) {
  const auto database = parse_number<int>(text).value_or(-1);
  if (database < 0) refuse("the database must be a number, as in redis://host:6379/0");
  return database;
}

// Splits off the scheme, in lower case. It is empty for a bare host, and "unix" for a bare path.
std::pair<std::string, std::string_view> split_scheme(std::string_view text) {
  if (text.size() > longest_address) refuse("the address is longer than 8192 bytes");
  text = trimmed(text);
  if (text.empty()) refuse("the address is empty");
  if (text.starts_with('/')) return {"unix", text};
  const auto [first, rest] = split_once(text, ':');
  std::string scheme = lower_case(first);
  if (rest.starts_with("//")) return {scheme, rest.substr(2)};
  if (scheme == "unix" && rest.starts_with('/')) return {scheme, rest};
  return {"", text};
}

// Passwords arrive with '/', '#', '?' and '@' unescaped, which no URL parser accepts, so they are
// cut off at the last '@' before anything else is read. Returns what follows them.
std::string_view take_credentials(std::string_view text, bool is_unix, RedisAddress& address) {
  if (is_unix && text.starts_with('/')) return text;
  // An '@' inside the query's username or password does not end the credentials.
  const auto query = std::min({text.find("?password="), text.find("&password="),
                               text.find("?username="), text.find("&username=")});
  const auto at = text.substr(0, query).rfind(is_unix ? "@/" : "@");
  if (at == npos) return text;
  const auto credentials = text.substr(0, at);
  const auto [user, password] = split_once(credentials, ':');
  // As in redis-cli, a lone word is the password.
  const bool lone = user == credentials;
  if (!lone) address.user = percent_decoded(user);
  address.password = percent_decoded(lone ? credentials : password);
  return text.substr(at + 1);
}

// Other parameters tune the client library that the URL was written for.
void apply_query(std::string_view query, RedisAddress& address) {
  for (const auto parameter : split(query, '&')) {
    const auto [key, value] = split_once(parameter, '=');
    if (key == "db") address.database = parse_database(value);
    if (key == "name") address.group = percent_decoded(value);
    if (key == "username") address.user = percent_decoded(value);
    if (key == "password") address.password = percent_decoded(value);
  }
}

RedisAddress parse_server(std::string_view text, std::uint16_t default_port) {
  const auto [scheme, rest] = split_scheme(text);
  RedisAddress address{.tls = scheme == "rediss" || scheme == "valkeys"};
  const bool is_unix = scheme == "unix" || scheme == "redis+unix";
  const bool is_plain =
      scheme.empty() || scheme == "redis" || scheme == "valkey" || scheme == "tcp";
  if (!is_plain && !is_unix && !address.tls) {
    refuse("the scheme must be redis, rediss, valkey, valkeys, tcp or unix");
  }
  const auto [location, query] = split_once(take_credentials(rest, is_unix, address), '?');
  if (is_unix) {
    address.endpoint = parse_socket_path(percent_decoded(location));
  } else {
    const auto [authority, path] = split_once(location, '/');
    address.endpoint = parse_host_and_port(authority, default_port);
    if (!path.empty()) address.database = parse_database(split_once(path, '/').first);
  }
  apply_query(query, address);
  return address;
}

}  // namespace

bool Endpoint::is_local() const {
  in_addr v4{};
  const bool loopback_v4 =
      inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  return is_unix() || loopback_v4 || host == "localhost" || host == "::1";
}

std::string Endpoint::name() const {
  if (is_unix()) return "unix:" + socket_path;
  return !host.contains(':') ? std::format("{}:{}", host, port)
                             : std::format("[{}]:{}", host, port);
}

std::vector<std::string> Endpoint::aliases() const {
  if (host == "localhost") return {std::format("127.0.0.1:{}", port)};
  if (host == "127.0.0.1") return {std::format("localhost:{}", port)};
  return {};
}

std::string parse_host(std::string_view text) {
  if (const auto host = shortest_ipv6(trimmed(text))) return *host;
  const Endpoint endpoint = parse_host_and_port(trimmed(text), 0);
  if (endpoint.port != 0) refuse("give a host name or an IP address, with no port");
  return endpoint.host;
}

RedisAddress parse_redis_address(std::string_view text) { return parse_server(text, redis_port); }

RedisAddress parse_sentinel_address(std::string_view text) {
  return parse_server(text, sentinel_port);
}

Endpoint parse_agent_address(std::string_view text) {
  const auto [scheme, rest] = split_scheme(text);
  if (scheme == "unix") return parse_socket_path(rest);
  if (!scheme.empty() && scheme != "tcp") refuse("an agent's address is host:port or unix:/path");
  const auto port = rest.starts_with(':') ? rest.substr(1) : rest;
  if (parse_number<std::uint64_t>(port)) return {.host = "127.0.0.1", .port = parse_port(port)};
  return parse_host_and_port(rest, agent_port);
}

}  // namespace precog
