#pragma once

#include <precog/reply.h>

#include <string>
#include <string_view>

namespace precog {

// Valid UTF-8 that takes one line and cannot drive a terminal or reorder the text around it. Other
// bytes are spelled out, as in \x1b. What lies past `most_characters` becomes an ellipsis.
std::string printable(std::string_view text, std::size_t most_characters = std::string::npos);

// "NOPERM", "unknown command": the rest of an error may quote keys and arguments.
std::string kind_of_error(const Reply& reply);

}  // namespace precog
