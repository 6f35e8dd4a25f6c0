#include "base/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/messages.hpp"

namespace topoplan::inline base {

std::vector<std::string> table_lines(Table table, std::string_view alignment,
                                     std::span<const std::size_t> least_widths) {
  std::vector<std::size_t> widths(least_widths.begin(), least_widths.end());
  for (TableRow& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max<std::size_t>(widths[column], std::ranges::count_if(row[column], starts_character));
    }
  }
  std::vector<std::string> lines;
  for (const TableRow& row : table) {
    std::string& line = lines.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      const bool left = alignment[std::min(column, alignment.size() - 1)] == '<';
      line += left ? fmt::format("{:<{}}  ", row[column], widths[column])
                   : fmt::format("{:>{}}  ", row[column], widths[column]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

}  // namespace topoplan::inline base
