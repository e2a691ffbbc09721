#pragma once

#include <string_view>
#include <utility>
#include <vector>

// The text of a reply to INFO. The results point into it.
namespace precog {

// Each line's name and value, in order. A heading such as "# Keyspace" has no value.
std::vector<std::pair<std::string_view, std::string_view>> info_fields(std::string_view info);

// The first value of that name; empty if there is none.
std::string_view info_field(std::string_view info, std::string_view name);

}  // namespace precog
