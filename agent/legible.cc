#include "agent/legible.h"

#include <absl/strings/escaping.h>
#include <google/protobuf/stubs/common.h>

#include <algorithm>

namespace precog::agent {

std::string legible(std::string_view bytes) {
  const std::string text{bytes};
  const auto is_special = [](unsigned char c) { return std::iscntrl(c) != 0 || c == '\\'; };
  // U+0080 to U+009F drive terminals too.
  const auto is_wide_control = [](unsigned char a, unsigned char b) {
    return a == 0xc2 && b < 0xa0;
  };
  const bool plain = google::protobuf::internal::IsStructurallyValidUTF8(text) &&
                     std::ranges::none_of(text, is_special) &&
                     std::ranges::adjacent_find(text, is_wide_control) == text.end();
  return plain ? text : absl::CHexEscape(text);
}

std::string kind_of_error(const Reply& reply) {
  if (reply.text.starts_with("ERR unknown") || reply.text.starts_with("ERR Unknown")) {
    return "unknown command";
  }
  const auto code = reply.error_code();
  const auto is_capital = [](unsigned char c) { return std::isupper(c) != 0; };
  return !code.empty() && code.size() <= 20 && std::ranges::all_of(code, is_capital)
             ? std::string{code}
             : "ERR";
}

}  // namespace precog::agent
