#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "agent/alerts/options.h"
#include "agent/dependencies/options.h"
#include "agent/http/options.h"
#include "agent/serving/security.h"
#include "models/parameters.h"
#include "net/address.h"
#include "redis/credentials.h"

namespace precog {

// Settings that are fixed for one run of a trace. An empty directory turns that output off.
struct RecordingOptions {
  models::Parameters parameters;
  std::string record_directory;
  std::uint64_t record_limit_bytes = 1 << 30;
  std::string state_directory;
  bool operator==(const RecordingOptions&) const = default;
};

struct AgentOptions {
  // Addresses or URLs.
  std::vector<std::string> redis;
  std::vector<std::string> cluster;
  std::vector<std::string> sentinel;
  Credentials credentials;
  bool local = false;                 // Whether to keep to the discovered shards of this machine.
  std::vector<std::string> announce;  // The names by which clients know this machine.

  std::vector<std::string> upstreams;  // Agents whose verdicts it relays.

  std::chrono::milliseconds deadline{250};
  // By a shard's name or alias, or by its cluster.
  std::vector<std::pair<std::string, std::chrono::milliseconds>> shard_deadlines;
  bool write_probe = true;
  bool shadow = false;  // Whether cuts are marked as not to be enforced.
  std::string model_file;
  RecordingOptions recording;
  DependencyOptions dependencies;
  HttpOptions http;
  AlertOptions alerts;

  std::string listen{default_agent_address};
  bool insecure = false;  // Whether gRPC may reach beyond this machine without TLS.
  SecurityOptions security;
};

}  // namespace precog
