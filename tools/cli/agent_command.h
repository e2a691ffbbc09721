#pragma once

#include "redis/credentials.h"
#include "tools/cli/command.h"

namespace precog::cli {

Command agent_command();

// For each command that logs in to Redis. It also reads PRECOG_PASSWORD.
void add_credential_options(std::vector<Option>& options, Credentials& credentials);

}  // namespace precog::cli
