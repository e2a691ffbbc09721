#include "transport/info.h"

#include "transport/text.h"

namespace precog {

std::vector<std::pair<std::string_view, std::string_view>> info_fields(std::string_view info) {
  const auto lines = split(info, '\n');
  std::vector<std::pair<std::string_view, std::string_view>> fields;
  fields.reserve(lines.size());
  for (const auto line : lines) fields.push_back(split_once(trimmed(line), ':'));
  return fields;
}

std::string_view info_field(std::string_view info, std::string_view name) {
  for (const auto& [field, value] : info_fields(info)) {
    if (field == name) return value;
  }
  return {};
}

}  // namespace precog
