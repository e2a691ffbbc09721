#pragma once

#include <string>
#include <string_view>

namespace precog::report {

// HTML or SVG source. Every plain string that this component takes is text, and gets escaped.
struct Markup {
  std::string source;
};

// The result is safe inside an element or a quoted attribute.
std::string html_escaped(std::string_view text);

}  // namespace precog::report
