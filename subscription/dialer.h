#pragma once

#include <precog/tls_files.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/time.h"
#include "net/resolve.h"
#include "subscription/streams.h"

namespace precog {

// The addresses that some agents' names stand for, and how to connect to them. It never waits for
// DNS, and a name keeps its addresses through a failed look-up.
class Dialer {
 public:
  using Resolver = std::function<Resolution(const Endpoint&)>;

  struct Address {
    Endpoint endpoint;        // Numeric, or a unix socket.
    std::string server_name;  // The host that it was found under, for TLS to verify.
  };

  // The arguments are as in SubscriptionOptions. Throws std::invalid_argument.
  Dialer(const std::vector<std::string>& agents, const TlsFiles& tls, bool insecure,
         Resolver resolver = resolve);

  // Takes the answers that have come, and asks again about names whose answer is old.
  void refresh(Instant now);

  std::map<std::string, Address> addresses() const;  // By Endpoint::name().
  bool awaits_first_answer() const;
  std::string failure() const;  // Why some name's last look-up failed; empty if none did.

  Streams::Channel dial(const Address& address) const;

 private:
  struct Name {
    Endpoint endpoint;
    Resolution asked;
    Instant ask_at;
    std::vector<Endpoint> found;
    std::string failure;
  };

  std::vector<Name> names_;
  std::shared_ptr<Certificates> certificates_;
  Resolver resolver_;
};

}  // namespace precog
