#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace precog {

// One reply from Redis.
struct Reply {
  enum class Type : std::uint8_t { nil, status, error, integer, string, array };

  Type type = Type::nil;
  std::int64_t integer = 0;
  std::string text;  // Of a status, an error or a string.
  std::vector<Reply> elements;

  bool is_error() const { return type == Type::error; }

  // An error's first word, such as "OOM"; empty for other replies. The rest of an error varies by
  // vendor and may quote the command's arguments.
  std::string_view error_code() const {
    return is_error() ? std::string_view{text}.substr(0, text.find(' ')) : std::string_view{};
  }
};

}  // namespace precog
