#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "agent/alerts/options.h"
#include "agent/around_options.h"
#include "agent/credentials.h"
#include "agent/http/options.h"
#include "agent/security.h"
#include "models/parameters.h"
#include "transport/address.h"

namespace precog {

struct AgentOptions {
  std::vector<std::string> redis;  // Addresses or URLs.
  Credentials credentials;
  std::string listen{default_agent_address};
  bool insecure = false;  // Whether gRPC may reach beyond this machine without TLS.
  SecurityOptions security;
  HttpOptions http;
  AlertOptions alerts;
  std::chrono::milliseconds deadline{250};
  bool write_probe = true;
  bool shadow = false;  // Whether cuts are marked as not to be enforced.
  std::string model_file;
  models::Parameters parameters;  // From that file.
  AroundOptions around;

  // Empty means off.
  std::string record_directory;
  std::uint64_t record_limit_bytes = 1 << 30;
  std::string state_directory;
};

}  // namespace precog
