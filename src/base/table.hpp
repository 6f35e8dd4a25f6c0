// Text in columns.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace topoplan::inline base {

using TableRow = std::vector<std::string>;
using Table = std::vector<TableRow>;

/// A printable line for each row, with two spaces between columns. `alignment` has < or > for each column, and its last
/// serves any further ones. `least_widths` keep in line a table that is printed a row at a time.
std::vector<std::string> table_lines(Table table, std::string_view alignment,
                                     std::span<const std::size_t> least_widths = {});

}  // namespace topoplan::inline base
