#include "read/formats/traffic_csv.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>

#include "base/letters.hpp"
#include "base/lines.hpp"
#include "base/messages.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "topoplan/error.hpp"

namespace topoplan::read {
namespace {

using Cells = std::vector<std::string>;
constexpr std::string_view separators = ";\t,| ";
constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t most_titles = 100;

struct Line {
  std::string text;
  std::size_t number = 0;
};

/// Whether a quoted cell is open at the end of the line.
bool ends_in_quotes(std::string_view line, bool quoted) {
  if (!quoted && words::trim(line).starts_with('#')) {
    return false;
  }
  for (std::size_t at = line.find('"'); at != npos; at = line.find('"', at + 1)) {
    quoted = !quoted && (at == 0 || line[at - 1] == '"' || separators.find(line[at - 1]) != npos);
  }
  return quoted;
}

/// Those that are neither empty rows, nor rules, nor code fences. A quoted cell may span several lines of the file.
std::vector<Line> lines_with_content(std::string_view text) {
  std::vector<Line> found;
  for (Lines lines(text); lines.next();) {
    Line line{std::string(lines.whole()), lines.number()};
    for (bool quoted = ends_in_quotes(line.text, false); quoted; quoted = ends_in_quotes(lines.whole(), true)) {
      if (!lines.next()) {
        fail_at(line.number, "a quote is never closed");
      }
      line.text.append("\n").append(lines.whole());
    }
    if (line.text.find_first_not_of(";\t,| \"-:=") != npos && !line.text.starts_with("```")) {
      found.push_back(std::move(line));
    }
  }
  return found;
}

/// A row that starts with a spreadsheet's error, such as #N/A, #REF! or ####, is no comment.
bool is_comment(const Line& line) {
  const std::string_view text = words::trim(line.text);
  const std::string_view cell = text.substr(0, text.find_first_of(";\t,"));
  const bool error = cell.size() > 2 && cell.size() < text.size() && !is_digit(cell[1]) &&
                     cell.find_first_not_of("#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?") == npos;
  return text.starts_with('#') && !error;
}

/// Trimmed and unquoted, without the empty ones at the end.
Cells split_cells(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (quoted && line.substr(at).starts_with("\"\"")) {
      cells.back() += line[at++];
    } else if (line[at] == '"' && (quoted || cells.back().empty())) {
      quoted = !quoted;
    } else if (quoted || (line[at] != separator && (line[at] != ' ' || !cells.back().empty()))) {
      cells.back() += line[at];
    } else if (line[at] == separator && (separator != ' ' || !cells.back().empty())) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) {
    cell = std::string(words::trim(cell));
  }
  while (!cells.empty() && cells.back().empty()) {
    cells.pop_back();
  }
  return cells;
}

struct Layout {
  char separator = ',';
  std::array<std::size_t, 3> columns{npos, npos, npos};  // From, to and bytes.
  std::size_t width = 0;
  std::string unit{};  // Of sizes that have none.
  std::size_t unit_column = npos;
};

bool is_unit(std::string_view word) {
  return is_one_of(word, {"b", "byte", "bytes", "kb", "mb", "gb", "tb", "kib", "mib", "gib", "tib"});
}

/// Which of the three columns a heading such as "Source GPU" or "Size (MiB)" names, or npos.
std::size_t role_of(std::string heading, std::string& unit) {
  std::replace_if(
      heading.begin(), heading.end(), [](char letter) { return !is_letter(letter) && !is_digit(letter); }, ' ');
  Cells parts = split_cells(heading, ' ');
  std::erase_if(parts, [](const std::string& part) {
    return is_one_of(part, {"gpu", "device", "task", "rank", "id", "in"});
  });
  if (parts.size() == 1 && is_one_of(parts[0], {"from", "source", "src", "sender"})) {
    return 0;
  }
  if (parts.size() == 1 && is_one_of(parts[0], {"to", "destination", "dest", "dst", "target", "receiver"})) {
    return 1;
  }
  const bool named = !parts.empty() && is_one_of(parts[0], {"bytes", "size", "volume"});
  if (parts.size() == (named ? 2 : 1) && is_unit(parts.back())) {
    unit = to_lower(parts.back()[0]) == 'b' ? "B" : parts.back();
    return 2;
  }
  if (!named || parts.size() != 1) {
    return npos;
  }
  unit = same_word(parts[0], "bytes") ? "B" : "";
  return 2;
}

std::optional<Layout> as_header(const Line& line) {
  for (const char separator : separators) {
    const Cells cells = split_cells(line.text.substr(is_comment(line) ? line.text.find('#') + 1 : 0), separator);
    Layout layout{.separator = separator, .width = cells.size()};
    std::size_t named = 0;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (const std::size_t role = role_of(cells[column], layout.unit); role != npos) {
        layout.columns[role] = column;
        ++named;
      } else if (mentions(cells[column], "unit")) {
        // Of several, such as "size unit" and "time unit", the size's is named so or comes next after it.
        const bool is_sizes = mentions(cells[column], "size") || mentions(cells[column], "byte") ||
                              mentions(cells[column], "volume") || is_one_of(cells[column], {"unit", "units"});
        layout.unit_column =
            is_sizes && (layout.unit_column == npos || column == layout.columns[2] + 1) ? column : layout.unit_column;
      }
    }
    // A title can have the three words among others.
    if (std::count(layout.columns.begin(), layout.columns.end(), npos) == 0 &&
        (separator != ' ' || cells.size() == (layout.unit_column == npos ? 3U : 4U))) {
      if (named > 3) {
        fail_at(line.number, "two columns have the same meaning; keep one each of from, to and bytes");
      }
      return layout;
    }
  }
  return std::nullopt;
}

bool has_digit(std::string_view text) { return std::any_of(text.begin(), text.end(), is_digit); }

/// The layout of a line that looks like a row: two names, which have no blanks, and a number.
std::optional<Layout> as_row(const Line& line) {
  for (const char separator : separators) {
    const Cells cells = split_cells(line.text, separator);
    const std::size_t first = !cells.empty() && cells[0].empty() ? 1 : 0;
    const auto is_name = [&](const std::string& cell) {
      return separator == ' ' ? has_digit(cell) : cell.find(' ') == npos;
    };
    if (!is_comment(line) && cells.size() >= first + 3 && is_name(cells[first]) && is_name(cells[first + 1]) &&
        has_digit(cells[first + 2].substr(0, 2))) {
      return Layout{.separator = separator, .columns = {first, first + 1, first + 2}, .width = first + 3};
    }
  }
  return std::nullopt;
}

/// Whether the number is digits in groups of three, such as 1,048,576.
bool is_grouped(std::string_view number, char mark) {
  const std::vector<std::string_view> groups = words::split(number, mark);
  return groups.size() > 1 && groups[0].size() <= 3 && !groups[0].starts_with('0') &&
         std::all_of(groups.begin(), groups.end(), words::whole_number) &&
         std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) { return group.size() == 3; });
}

Bytes read_size(std::string_view cell, std::string_view unit, const Layout& layout) {
  std::string number(words::trim(cell.substr(0, cell.find_first_not_of("0123456789.,'_ "))));
  std::string rest(cell.substr(number.size()));
  if (!cell.empty() && is_digit(cell.back())) {
    rest += unit.empty() ? layout.unit : unit;
  }
  const std::size_t last = number.find_last_of(".,");
  if (last != npos && number.find(number[last]) == last && is_grouped(number, number[last])) {
    // Spreadsheets separate by commas where the decimal mark is a point, and by semicolons where it is a comma.
    const bool has_unit = rest.find_first_of("kKmMgGtTpPeE") != npos;
    const bool thousands = number[last] == ',' && layout.separator == ',' && !has_unit;
    const bool fraction = number[last] == '.' && layout.separator != ';' && has_unit;
    if (!thousands && !fraction) {
      throw Error(fmt::format("'{}' is ambiguous: '{}' may mark thousands or decimals; write a plain whole number",
                              excerpt(cell), number[last]));
    }
    return parse_bytes(thousands ? number.erase(last, 1) + rest : number + rest);
  }
  const std::size_t point = last != npos && number.find(number[last]) == last ? last : npos;
  std::string whole = number.substr(0, point);
  for (const char mark : std::string_view(".,'_ ")) {
    if (is_grouped(whole, mark)) {
      std::erase(whole, mark);
    }
  }
  return parse_bytes(whole + (point == npos ? "" : "." + number.substr(point + 1)) + rest);
}

/// Spreadsheets and data frames may write the number 3 as 3.0, 3,00 or 3E+00.
std::string read_name(const std::string& cell) {
  if (const auto value = real_number(cell); value && mentions(cell, "e+")) {
    return fmt::format("{}", *value);
  }
  const std::size_t point = cell.find_first_not_of("0123456789");
  const bool whole = point != npos && point > 0 && is_one_of(cell.substr(point), {".0", ".00", ",0", ",00"});
  return whole ? cell.substr(0, point) : cell;
}

/// Removes the size's unit from the row, if it has a cell of its own: under its heading, or right after the size.
std::string take_unit(Cells& cells, const Layout& layout) {
  const std::size_t next = layout.columns[2] + 1;
  const bool follows = next < cells.size() && std::count(layout.columns.begin(), layout.columns.end(), next) == 0 &&
                       (is_unit(cells[next]) || (next >= layout.width && is_one_of(cells[next], {"k", "m", "g", "t"})));
  const std::size_t column = layout.unit_column != npos ? layout.unit_column : follows ? next : npos;
  const std::string size = layout.columns[2] < cells.size() ? cells[layout.columns[2]] : "";
  const bool is_bare = size.empty() || is_digit(size.back());
  if (column >= cells.size() || cells[column].empty()) {
    if (column != npos && is_bare && layout.unit.empty() && size.find_first_not_of('0') != npos) {
      throw Error(fmt::format("the size {} has nothing in the column of units", excerpt(size)));
    }
    return {};
  }
  std::string unit = cells[column];
  if (column >= layout.width) {
    cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(column));
  }
  // "bytes" is also the usual name of the column, whatever its unit.
  const std::string headed = layout.unit == "B" ? "" : layout.unit;
  const std::string other =
      is_bare ? headed : std::string(words::trim(size.substr(size.find_last_of("0123456789") + 1)));
  if (!is_letter(unit[0])) {
    throw Error(fmt::format("'{}' is not a unit such as MiB", excerpt(unit)));
  }
  if (!other.empty() && !same_word(other, unit)) {
    throw Error(fmt::format("the size has two units, {} and {}", excerpt(other), excerpt(unit)));
  }
  return unit;
}

TrafficRow read_row(const Line& line, const Layout& layout) {
  Cells cells = split_cells(line.text, layout.separator);
  const std::string unit = take_unit(cells, layout);
  if (cells.size() > layout.width) {
    throw Error(fmt::format("'{}' has more cells than the table has columns", excerpt(line.text)));
  }
  cells.resize(layout.width);
  constexpr std::array names = {"from", "to", "bytes"};
  for (std::size_t role = 0; role < names.size(); ++role) {
    if (cells[layout.columns[role]].empty()) {
      throw Error(fmt::format("'{}' has nothing in the column '{}'", excerpt(line.text), names[role]));
    }
  }
  return {read_name(cells[layout.columns[0]]), read_name(cells[layout.columns[1]]),
          read_size(cells[layout.columns[2]], unit, layout), line.number};
}

/// Removes the titles and the header from `lines`.
Layout take_layout(std::vector<Line>& lines) {
  for (std::size_t at = 0; at < std::min(lines.size(), most_titles); ++at) {
    if (const auto layout = as_header(lines[at])) {
      lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(at) + 1);
      return *layout;
    }
    if (const auto layout = as_row(lines[at])) {
      // Without a header, what has several cells may be a damaged row or name the columns in another order.
      std::erase_if(lines, [&, first = lines[at].number](const Line& line) {
        const Cells cells = split_cells(line.number < first ? line.text : "", layout->separator);
        const bool title = cells.size() == 1 && !is_digit(cells[0][0]) &&
                           (cells[0].find(' ') != npos || cells[0].find_first_of(separators) == npos);
        if (line.number < first && !title && !is_comment(line)) {
          fail_at(line.number, fmt::format("'{}' is neither a row nor the header from,to,bytes", excerpt(line.text)));
        }
        return line.number < first;
      });
      return *layout;
    }
  }
  if (lines.empty()) {
    throw Error("the table is empty; it needs the columns from,to,bytes");
  }
  fail_at(lines[0].number, fmt::format("'{}' does not start a table of from,to,bytes", excerpt(lines[0].text)));
}

}  // namespace

std::vector<TrafficRow> read_traffic_csv(std::string_view text) {
  std::string decoded;
  std::vector<Line> lines = lines_with_content(as_text(text, decoded));
  const Layout layout = take_layout(lines);
  std::vector<TrafficRow> rows;
  for (const Line& line : lines) {
    try {
      if (!is_comment(line)) {
        rows.push_back(read_row(line, layout));
      }
    } catch (const Error& error) {
      fail_at(line.number, error.what());
    }
  }
  return rows;
}

}  // namespace topoplan::read
