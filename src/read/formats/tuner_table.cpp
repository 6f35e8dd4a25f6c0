#include "read/formats/tuner_table.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>

#include "base/lines.hpp"
#include "base/words.hpp"

namespace topoplan::read::tuner_file {
namespace {

using Words = std::vector<std::string_view>;

Words words_of(std::string_view line) {
  constexpr std::string_view separators = " \t,;";
  line = line.substr(0, line.find('#'));
  Words result;
  for (std::size_t start = line.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = line.find_first_of(separators, start);
    result.push_back(line.substr(start, end - start));
    start = line.find_first_not_of(separators, end);
  }
  return result;
}

/// The word goes into NCCL's log, so it is kept short and printable.
[[noreturn]] void refuse(std::string_view word, std::string_view expected) {
  std::string shown(word.substr(0, 40));
  std::replace_if(
      shown.begin(), shown.end(), [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  throw std::runtime_error("'" + shown + "' is not " + std::string(expected));
}

std::uint64_t number_in(std::string_view word) {
  const auto number = words::whole_number(word);
  if (!number) {
    refuse(word, "a whole number");
  }
  return *number;
}

std::size_t place_of(std::string_view word, std::span<const std::string_view> known, std::string_view expected) {
  const auto found = std::find(known.begin(), known.end(), word);
  if (found == known.end()) {
    refuse(word, expected);
  }
  return found - known.begin();
}

std::size_t cell_in(std::string_view word) {
  const Words parts = words::split(word, '/');
  if (parts.size() != 2) {
    refuse(word, "ALGORITHM/PROTOCOL");
  }
  const std::size_t algorithm = place_of(parts[0], algorithm_words, "an algorithm");
  return algorithm * protocol_words.size() + place_of(parts[1], protocol_words, "a protocol");
}

void check_heading(const Words& line) {
  if (line.size() != 2 || line[0] != format_name) {
    throw std::runtime_error("a table starts with '" + std::string(format_name) + " VERSION'");
  }
  if (number_in(line[1]) != format_version) {
    refuse(line[1], "a version that this plugin reads");
  }
}

Row row_in(const Words& line) {
  constexpr std::size_t first_replaced = 6;
  if (line.size() <= first_replaced) {
    throw std::runtime_error("a row needs ranks, nodes, a collective, two sizes, a choice and what it replaces");
  }
  Row row{.ranks = number_in(line[0]),
          .nodes = number_in(line[1]),
          .collective = place_of(line[2], collective_words, "a collective that NCCL tunes"),
          .least_bytes = number_in(line[3]),
          .most_bytes = number_in(line[4]),
          .use = cell_in(line[5])};
  if (row.least_bytes > row.most_bytes) {
    throw std::runtime_error("the first size is larger than the second");
  }
  for (const std::string_view word : std::span(line).subspan(first_replaced)) {
    row.in_place_of.set(cell_in(word));
  }
  return row;
}

}  // namespace

std::vector<Row> parse_table(std::string_view text) {
  const std::string small = words::lower(text);
  std::vector<Row> rows;
  bool inside = false;
  bool complete = false;
  for (Lines lines(small); lines.next();) {
    const Words line = words_of(lines.whole());
    if (line.empty()) {
      continue;
    }
    complete = inside && line == Words{last_line};
    try {
      if (!inside) {
        check_heading(line);
      } else if (!complete) {
        rows.push_back(row_in(line));
      }
    } catch (const std::runtime_error& error) {
      throw std::runtime_error("line " + std::to_string(lines.number()) + ": " + error.what());
    }
    inside = !complete;
  }
  if (!complete) {
    throw std::runtime_error(inside ? "it is cut short: the last line is not 'end'" : "it is empty");
  }
  return rows;
}

}  // namespace topoplan::read::tuner_file
