#pragma once

#include <precog/tls_files.h>

#include <string>
#include <vector>

namespace precog {

// Who may reach the agent's gRPC server, and whom it trusts upstream.
struct SecurityOptions {
  // With a certificate the server uses TLS, and with an authority too it asks clients for theirs.
  TlsFiles tls;
  bool anonymous = false;           // Whether a client may subscribe without a certificate even so.
  std::vector<std::string> admins;  // Names in the client certificates that may change state.

  bool serves_tls() const { return !tls.certificate.empty(); }
  bool operator==(const SecurityOptions&) const = default;
};

// Throws std::invalid_argument.
void check(const SecurityOptions& options);

}  // namespace precog
