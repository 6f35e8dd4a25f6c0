// Traffic as people, spreadsheets and programs save it: a table of from, to and bytes, or a matrix.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/units.hpp"

namespace topoplan::read {

struct TrafficRow {
  std::string from;
  std::string to;
  Bytes bytes;
  std::size_t line = 0;  ///< As an editor counts, from 1.
};

/// Cells are separated by commas, semicolons, tabs, bars or blanks, and may be quoted. A header names the columns in
/// any order and may give the sizes' unit, as may a column; without one they are from, to, bytes. Titles above it,
/// empty rows and lines that start with # are skipped. Throws Error, with the line, on whatever is malformed or has two
/// readings.
///
/// A matrix gives a row for each cell above zero. Unless it has labels, it must be as wide as `ranks`, if that is
/// given.
std::vector<TrafficRow> read_traffic_csv(std::string_view text, std::size_t ranks = 0);

}  // namespace topoplan::read
