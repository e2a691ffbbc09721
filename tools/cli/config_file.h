#pragma once

#include <map>

#include "tools/cli/command.h"

namespace precog::cli {

// What was given for each option, by the option's name.
using OptionValues = std::map<std::string, std::vector<std::string>>;

// Reads a TOML file whose keys are the options' names, and tries each value on its option. Throws
// std::runtime_error with the file, the line and the cause, and never with a value.
OptionValues read_config(const std::string& path, const std::vector<Option>& options);

}  // namespace precog::cli
