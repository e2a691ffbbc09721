#pragma once

#include <string>
#include <string_view>

namespace precog {

// Makes untrusted text safe to print: the result is one line of valid UTF-8, with no terminal
// control or bidirectional override characters. Unsafe bytes are escaped, as in \x1b. Text beyond
// `most_characters` is replaced by an ellipsis.
std::string printable(std::string_view text, std::size_t most_characters = std::string::npos);

// Like printable(), with backslashes doubled so that different bytes never give the same result.
std::string escaped(std::string_view bytes);

}  // namespace precog
