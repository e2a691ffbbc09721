#pragma once

#include "tools/cli/command.h"

namespace precog::cli {

// precog(1), in roff.
std::string man_page(const std::vector<Command>& commands);

}  // namespace precog::cli
