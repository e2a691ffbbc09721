#pragma once

#include <string>
#include <string_view>

#include "tools/report/markup.h"

namespace precog::report {

// An HTML page, written from top to bottom.
class Page {
 public:
  explicit Page(std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  void add(const Markup& markup) { source_ += markup.source; }

  const std::string& html() const { return source_; }

 private:
  std::string source_;
};

}  // namespace precog::report
