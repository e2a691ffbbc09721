#pragma once

#include "tools/cli/command.h"

// The commands that subscribe.
namespace precog::cli {

// Prints changes until SIGINT or SIGTERM, waiting for the agent if need be.
Command watch_command();

// Prints one table, worst first.
Command status_command();

}  // namespace precog::cli
