#pragma once

#include <string>
#include <vector>

#include "tools/report/markup.h"

namespace precog::report {

struct Table {
  using Row = std::vector<std::string>;

  Row header;
  std::vector<Row> rows;  // Each as long as the header.
  // This many columns align to the left. The rest hold figures, and align to the right.
  std::size_t label_columns = 1;
};

std::string as_text(const Table& table);
std::string as_markdown(const Table& table);
Markup as_html(const Table& table);

}  // namespace precog::report
