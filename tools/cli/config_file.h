#pragma once

#include <map>
#include <memory>

#include "tools/cli/command.h"

namespace precog::cli {

// What was given for each option, by the option's name.
using OptionValues = std::map<std::string, std::vector<std::string>>;

struct ConfigFile {
  OptionValues values;
  std::vector<OptionValues> sections;
};

// Reads a TOML file whose keys are the options' names, and tries each value on its option. Throws
// std::runtime_error with the file, the line and the cause, and never with a value.
OptionValues read_config(const std::string& path, const std::vector<Option>& options);
// The same, for a file that may also have tables headed [[`section`]], with keys of their own.
ConfigFile read_config(const std::string& path, const std::vector<Option>& options,
                       std::string_view section, const std::vector<Option>& section_options);

// Sets each option that has values.
void apply_values(const OptionValues& values, const std::vector<Option>& options);

// What the command line gave to a command that also reads a file, at its start and on SIGHUP.
struct Configuration {
  OptionValues flags;
  std::string file;
  bool only_check = false;
};

// Returns --config, --check and `keys`, all of which record their values in `given`.
std::vector<Option> options_with_file(const std::shared_ptr<Configuration>& given,
                                      std::vector<Option> keys);

}  // namespace precog::cli
