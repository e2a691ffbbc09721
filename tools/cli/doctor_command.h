#pragma once

#include "tools/cli/command.h"

namespace precog::cli {

Command doctor_command();

}  // namespace precog::cli
