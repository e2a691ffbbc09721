#pragma once

#include <precog/tls_files.h>

#include <functional>

#include <memory>
#include <string>
#include <vector>

#include "common/time.h"
#include "net/resolve.h"
#include "subscription/grpc_streams.h"

namespace precog {

// Resolves the agents' names, and makes gRPC channels to their addresses. It never waits for
// DNS, and a name keeps its addresses through a failed look-up.
class Dialer {
 public:
  using Resolver = std::function<Resolution(const Endpoint&)>;

  // The arguments are as in SubscriptionOptions. Throws std::invalid_argument.
  Dialer(const std::vector<std::string>& agents, const TlsFiles& tls, bool insecure,
         Resolver resolver = resolve);

  // Collects the look-ups that have finished, and starts new ones for names whose answer is old.
  ResolvedAgents look_up(Instant now);

  // Called from dial() with the reason, each time that the default agent is not trusted.
  std::function<void(const std::string&)> on_distrust;

  GrpcStreams::Channel dial(const AgentAddress& address) const;

 private:
  struct Name {
    Endpoint endpoint;
    bool is_default = false;
    Resolution pending;
    Instant refresh_at;
    std::vector<Endpoint> addresses;
    std::string failure;
  };

  void refresh(Name& name, Instant now);

  std::vector<Name> names_;
  std::shared_ptr<Certificates> certificates_;
  Resolver resolver_;
};

}  // namespace precog
