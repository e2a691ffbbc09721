#include "tools/doctor/facts.h"

#include <format>

#include "common/text.h"
#include "redis/info.h"

namespace precog::doctor {

std::string_view NamedValues::find(std::string_view name) const {
  const auto value = by_name.find(name);
  return value == by_name.end() ? std::string_view{} : value->second;
}

std::optional<double> NamedValues::find_number(std::string_view name) const {
  const auto value = parse_number<double>(find(name));
  return value && std::abs(*value) <= 0x1p53 ? value : std::nullopt;
}

std::string_view NamedValues::text(std::string_view name) const {
  if (!by_name.contains(name)) throw MissingFact{std::format("{} gives no {}", source, name)};
  return find(name);
}

double NamedValues::number(std::string_view name) const {
  const auto value = find_number(name);
  if (!value) throw MissingFact{std::format("{} gives no {}", source, name)};
  return *value;
}

NamedValues info_values(std::string_view text) {
  NamedValues values{"INFO"};
  for (const auto& [name, value] : info_fields(text)) values.by_name.emplace(name, value);
  return values;
}

}  // namespace precog::doctor
