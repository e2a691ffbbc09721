#include "common/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

namespace precog {
namespace {

// Debian's Abseil has a string_view of its own.
absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }
std::string_view to_std(absl::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::string_view trimmed(std::string_view text) {
  return to_std(absl::StripAsciiWhitespace(to_absl(text)));
}

std::string lower_case(std::string_view text) { return absl::AsciiStrToLower(to_absl(text)); }

std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const auto piece : absl::StrSplit(to_absl(text), separator, absl::SkipEmpty{})) {
    pieces.push_back(to_std(piece));
  }
  return pieces;
}

}  // namespace precog
