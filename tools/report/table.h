#pragma once

#include <string>
#include <vector>

#include "tools/report/markup.h"

namespace precog::report {

struct Table {
  using Row = std::vector<std::string>;

  Row header;
  std::vector<Row> rows;          // Each as long as the header.
  std::size_t label_columns = 1;  // These align to the left, and the rest, figures, to the right.
};

std::string as_text(const Table& table);
std::string as_markdown(const Table& table);
Markup as_html(const Table& table);

}  // namespace precog::report
