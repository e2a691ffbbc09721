#pragma once

#include <precog/tls_files.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/judge.h"
#include "transport/address.h"

namespace precog {

struct AgentOptions {
  std::vector<std::string> redis;  // Addresses or URLs.
  std::string listen{default_agent_address};
  bool insecure = false;  // Whether it may listen beyond this machine without TLS.
  std::chrono::milliseconds deadline{250};
  bool write_probe = true;
  bool shadow = false;            // Whether cuts are marked as not to be enforced.
  models::Parameters parameters;  // Those of the judges, for the record.

  // Empty means off.
  std::string record_directory;
  std::uint64_t record_limit_bytes = 1 << 30;
  std::string state_directory;

  // For the addresses that bring none of their own.
  std::string user;
  std::string password;
  std::string password_file;
  TlsFiles redis_tls;
};

using JudgeFactory = std::function<std::unique_ptr<models::Judge>()>;

// Watches the shards and serves their verdicts until SIGTERM or SIGINT, then returns the exit
// status. Throws std::exception, with a one-line message, if it cannot start.
int run_agent(const AgentOptions& options, const JudgeFactory& make_judge);

}  // namespace precog
