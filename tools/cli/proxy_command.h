#pragma once

#include "tools/cli/command.h"

namespace precog::cli {

Command proxy_command();

}  // namespace precog::cli
