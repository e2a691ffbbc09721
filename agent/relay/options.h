#pragma once

#include <precog/tls_files.h>

#include <string>
#include <vector>

namespace precog {

// The agents whose verdicts a relay passes on, and how far to trust them.
struct RelayOptions {
  std::vector<std::string> upstreams;
  TlsFiles tls;  // These two are as in SubscriptionOptions.
  bool insecure = false;

  bool operator==(const RelayOptions&) const = default;
};

// Throws std::invalid_argument.
void check(const RelayOptions& options);

}  // namespace precog
