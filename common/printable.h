#pragma once

#include <string>
#include <string_view>

namespace precog {

// Valid UTF-8 that takes one line and cannot drive a terminal or reorder the text around it. Other
// bytes are spelled out, as in \x1b. What lies past `most_characters` becomes an ellipsis.
std::string printable(std::string_view text, std::size_t most_characters = std::string::npos);

// Like printable(), with backslashes doubled so that different bytes never give the same result.
std::string escaped(std::string_view bytes);

}  // namespace precog
