#pragma once

#include "redis/credentials.h"
#include "tools/cli/command.h"

namespace precog::cli {

Command agent_command();

// For each command that logs in to Redis. It also reads PRECOG_PASSWORD.
void add_credential_options(std::vector<Option>& options, Credentials& credentials);

Option deadline_option(std::chrono::milliseconds& deadline);
// An empty value, as from an environment variable that is set to nothing, turns the feature off.
std::function<void(const std::string&)> unless_empty(std::function<void(std::string_view)> parse);

}  // namespace precog::cli
