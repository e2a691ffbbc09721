#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace precog {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

// The text before and after the first `separator`. Without one, the second part is empty.
std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator);

// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

// Parses all of `text` as a number. Returns nothing if it is not one, or does not fit in `Number`.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* begin = text.data();
  const char* end = begin + text.size();
  const auto result = std::from_chars(begin, end, number);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return number;
}

}  // namespace precog
