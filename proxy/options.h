#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "net/address.h"
#include "redis/credentials.h"

namespace precog {

struct ListenerOptions {
  std::string listen = "127.0.0.1:6380";
  std::string redis;
  std::chrono::milliseconds hold{5000};
  TlsFiles tls;  // For its clients.
};

struct ProxyOptions {
  std::vector<ListenerOptions> listeners;
  bool insecure = false;  // Whether plain TCP may reach beyond this machine.
  // The TLS files serve every connection to a server. The rest is for the built-in agent alone.
  Credentials credentials;

  std::vector<std::string> agents;  // Empty means the built-in agent.
  TlsFiles agent_tls;
  std::chrono::milliseconds deadline{250};

  std::string http;
  std::uint64_t threads = 1;
  std::uint64_t buffer_limit = 1 << 30;
};

// Takes host:port, a port, a socket's path, or the URL that clients will use. Throws
// std::invalid_argument.
Endpoint parse_listen_address(std::string_view text);

// Throws std::invalid_argument, with a one-line message, for listeners that cannot work.
void check_listeners(const ProxyOptions& options);

}  // namespace precog
