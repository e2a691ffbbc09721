#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace precog::cli {

// A flag, such as "--listen", or an argument, such as "ADDR". The command line, the help and the
// configuration file are all made from these.
struct Option {
  std::string name;
  std::string value_name;  // Empty for a switch.
  std::string help;
  // Called for each value, which for a switch is "true" or "false". Throws std::invalid_argument,
  // and never quotes a value that may hold a password.
  std::function<void(const std::string&)> set;
  std::string default_text;
  std::string variable;  // An environment variable that can replace the flag.
  bool is_list = false;
  bool is_required = false;

  Option or_variable(std::string environment_name) &&;
  Option required() &&;
  // Tries each value on a parser first, so that an error can say where the value came from.
  Option checked_by(std::function<void(const std::string&)> parse) &&;
};

// Each option writes to `value`, whose present content is the default.
Option text(std::string name, std::string value_name, std::string& value, std::string help);
Option list(std::string name, std::string value_name, std::vector<std::string>& value,
            std::string help);
Option toggle(std::string name, bool& value, std::string help, bool when_given = true);
Option duration(std::string name, std::chrono::milliseconds& value, std::chrono::milliseconds least,
                std::chrono::milliseconds most, std::string help);
Option size(std::string name, std::uint64_t& bytes, std::uint64_t least, std::string help);
Option count(std::string name, std::uint64_t& value, std::uint64_t least, std::string help);
Option number(std::string name, double& value, double least, double most, std::string help);

struct Command {
  std::string name;
  std::string help;
  std::vector<Option> options;
  // Owns what the options write to. Returns the exit status, or throws std::exception with a
  // one-line message.
  std::function<int()> run;
};

}  // namespace precog::cli
