#include "common/printable.h"

#include <absl/strings/str_replace.h>
#include <openssl/asn1.h>

#include <algorithm>
#include <format>

namespace precog {
namespace {

bool is_harmless(unsigned long code) {
  const bool controls = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool breaks_or_reorders =
      (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !controls && !breaks_or_reorders && code <= 0x10ffff;
}

}  // namespace

std::string printable(std::string_view text, std::size_t most_characters) {
  std::string result;
  for (std::size_t characters = 0; !text.empty();) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
    unsigned long code = 0;
    const int size = UTF8_getc(bytes, static_cast<int>(std::min(text.size(), 4UL)), &code);
    const bool keep = size > 0 && is_harmless(code);
    characters += keep ? 1 : 4;
    if (characters > most_characters) return result + "…";
    if (keep) {
      result += text.substr(0, size);
    } else {
      result += std::format("\\x{:02x}", *bytes);
    }
    text.remove_prefix(keep ? size : 1);
  }
  return result;
}

std::string escaped(std::string_view bytes) {
  return printable(absl::StrReplaceAll(std::string{bytes}, {{"\\", "\\\\"}}));
}

}  // namespace precog
