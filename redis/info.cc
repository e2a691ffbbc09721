#include "redis/info.h"

#include "common/text.h"

namespace precog {

std::vector<std::pair<std::string_view, std::string_view>> info_fields(std::string_view info) {
  // A real one has some 200, and one for each database in use.
  constexpr std::size_t most_lines = 20'000;
  std::vector<std::pair<std::string_view, std::string_view>> fields;
  while (!info.empty() && fields.size() < most_lines) {
    const auto [line, rest] = split_once(info, '\n');
    fields.push_back(split_once(trimmed(line), ':'));
    info = rest;
  }
  return fields;
}

std::string_view info_field(std::string_view info, std::string_view name) {
  for (const auto& [field, value] : info_fields(info)) {
    if (field == name) return value;
  }
  return {};
}

}  // namespace precog
