// A benchmark's table of results, in any of the layouts that nccl-tests has had, or nccom-test's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "read/logs/log_line.hpp"

namespace topoplan::read::logs {

/// What a table's heading says. A pasted table may have none.
struct Columns {
  bool redop = false;
  bool root = false;
  bool per_iteration = false;  ///< Four more figures follow each result.
};

/// Nothing unless the line is a heading.
std::optional<Columns> columns_in(const Words& words, std::size_t line);

/// A row as printed, which may take several lines.
struct PrintedRow {
  std::size_t line = 0;
  std::uint64_t size = 0;
  std::uint64_t shards = 0;  ///< The size over the bytes of its count: the ranks where each has a part, or else 1.
  std::string type{};        ///< With the operation, as in "float sum".
  bool reduces = false;
  bool rooted = false;
  bool from_nccom = false;
  std::size_t stride = 4;            ///< Cells for each result.
  std::vector<std::string> cells{};  ///< Time, algbw, busbw and errors; out of place, then in place.
};

/// Nothing unless a row starts on this line. Whatever comes before it is a launcher's or a logger's prefix.
std::optional<PrintedRow> row_in(const Words& words, std::size_t line, const std::optional<Columns>& columns);

/// Adds the line's cells to the row if it is unfinished and they are all that the line has.
void continue_row(PrintedRow& row, const Words& words);

/// The log unwrapped, if a terminal has broken its rows and that mends them all. Otherwise nothing.
std::optional<std::string> with_whole_rows(std::string_view log);

/// Whether two rows can be of one collective.
bool same_table(const PrintedRow& a, const PrintedRow& b);

/// Fills in the run's rows, and narrows its collectives and rank counts to those that the rows allow. Throws Error on
/// figures that do not agree with each other.
void read_table(const std::vector<PrintedRow>& rows, const std::optional<Columns>& columns, BenchmarkRun& run);

}  // namespace topoplan::read::logs
