#pragma once

#include "tools/cli/command.h"

// The commands that read traces.
namespace precog::cli {

Command replay_command();
Command tune_command();

}  // namespace precog::cli
