#pragma once

#include <string>
#include <string_view>

namespace precog::report {

// HTML or SVG, as opposed to text. Whatever else this component takes is text, and is escaped.
struct Markup {
  std::string source;
};

// Safe inside an element or a quoted attribute.
std::string escaped(std::string_view text);

}  // namespace precog::report
