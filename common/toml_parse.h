#pragma once

#include <toml++/toml.h>

#include <algorithm>
#include <format>

// TOML parsing for configuration and model files. Errors are std::runtime_error, with the line
// number and the cause.
namespace precog {

[[noreturn]] inline void throw_toml_error(const toml::source_region& where,
                                          std::string_view cause) {
  throw std::runtime_error{std::format("line {}: {}", where.begin.line, cause)};
}

inline toml::table parse_toml(std::string_view text) {
  // The parser limits the nesting of brackets, but a dotted key could exhaust the stack.
  if (std::ranges::count(text, '.') > 8'000) {
    throw std::runtime_error{"it is over the limit of 8,000 dots"};
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    if (error.description().contains("utf-8")) {
      throw_toml_error(error.source(), "the text is in another encoding; save it as UTF-8");
    }
    // Drop the text that the parser quotes, because it may be part of a password.
    throw_toml_error(error.source(),
                     error.description().substr(0, error.description().find(", saw")));
  }
}

}  // namespace precog
