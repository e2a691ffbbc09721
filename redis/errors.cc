#include "redis/errors.h"

#include <algorithm>

namespace precog {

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

}  // namespace precog
