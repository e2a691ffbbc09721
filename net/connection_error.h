#pragma once

#include <stdexcept>
#include <string>

namespace precog {

// The connection is unusable. The message never holds a password or text from a server.
class ConnectionError : public std::runtime_error {
 public:
  enum class Kind {
    dns,          // The name does not resolve.
    local,        // This process lacks descriptors, ports or permission.
    refused,      // Nothing listens there.
    unreachable,  // No route leads there, or nothing came back in time.
    closed,       // The server hung up.
    full,         // The server is at maxclients, or a TLS port behaves as it then does.
    tls,
    auth,
    protocol,  // The peer is not Redis, or its reply passed a limit.
  };

  ConnectionError(Kind kind, const std::string& message) : runtime_error{message}, kind_{kind} {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace precog
