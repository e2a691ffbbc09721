#include "tools/report/table.h"

#include <algorithm>
#include <format>

namespace precog::report {
namespace {

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

// The header's line, then `rule`, then the line of each row.
template <typename Line>
std::string join_lines(const Table& table, const std::string& rule, Line line) {
  std::string result = line(table.header) + rule;
  for (const auto& row : table.rows) result += line(row);
  return result;
}

}  // namespace

std::string as_text(const Table& table) {
  std::vector<std::size_t> widths;
  for (std::size_t column = 0; column < table.header.size(); ++column) {
    std::size_t widest = width_of(table.header[column]);
    for (const auto& row : table.rows) widest = std::max(widest, width_of(row.at(column)));
    widths.push_back(widest);
  }
  return join_lines(table, "", [&](const Table::Row& row) {
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const std::string padding(widths[column] - width_of(row[column]), ' ');
      line += (column < table.label_columns ? row[column] + padding : padding + row[column]) + "  ";
    }
    return line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  });
}

std::string as_markdown(const Table& table) {
  std::string rule = "|";
  for (std::size_t column = 0; column < table.header.size(); ++column) {
    rule += column < table.label_columns ? "---|" : "--:|";
  }
  return join_lines(table, rule + "\n", [](const Table::Row& row) {
    std::string line = "|";
    for (const auto& cell : row) {
      for (const char letter : cell) {
        if (std::string_view{"|\\<*`["}.contains(letter)) line += '\\';
        line += letter;
      }
      line += '|';
    }
    return line + "\n";
  });
}

Markup as_html(const Table& table) {
  const std::string rows = join_lines(table, "", [&](const Table::Row& row) {
    std::string line = "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += std::format("<{0}{1}>{2}</{0}>", &row == &table.header ? "th" : "td",
                          column < table.label_columns ? "" : " class=figure",
                          html_escaped(row[column]));
    }
    return line + "</tr>\n";
  });
  return {"<div class=wide><table>\n" + rows + "</table></div>\n"};
}

}  // namespace precog::report
