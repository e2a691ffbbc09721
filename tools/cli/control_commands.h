#pragma once

#include "tools/cli/command.h"

// The commands that override an agent.
namespace precog::cli {

Command drain_command();
Command suspend_command();

}  // namespace precog::cli
