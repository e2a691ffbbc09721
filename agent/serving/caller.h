#pragma once

#include <optional>

#include "agent/serving/security.h"

namespace precog::agent {

// Who asks to change the agent's state.
struct Caller {
  // As gRPC writes it: "ipv4:127.0.0.1:40000" or "unix:", or "fd:12" if GrpcServer has found that
  // the user of a unix socket may give orders.
  std::string peer;
  std::vector<std::string> names;  // Of a verified certificate: its common name, then the others.
};

// Why the caller may not drain or suspend, or nothing if they may.
std::optional<std::string> refusal_of(const Caller& caller, const SecurityOptions& security);

// "ops at 10.0.0.5:40000" or "root (uid 0)", fit for a log.
std::string describe(const Caller& caller);

}  // namespace precog::agent
