#include <fmt/format.h>

#include "base/letters.hpp"
#include "base/lines.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "read/formats/fabric/readers.hpp"
#include "read/formats/fabric/slurm_layout.hpp"
#include "read/formats/fabric/take_word.hpp"

namespace topoplan::read::fabric {
namespace {

std::optional<Shape> shape_named(std::string_view key) {
  if (same_word(key, "SwitchName")) {
    return Shape::tree;
  }
  if (same_word(key, "BlockName")) {
    return Shape::block;
  }
  if (same_word(key, "TorusName")) {
    return Shape::torus;
  }
  return same_word(key, "RingName") ? std::optional(Shape::ring) : std::nullopt;
}

/// These steer the scheduler, and say nothing of the wiring.
bool is_about_scheduling(std::string_view key) { return is_one_of(key, {"BlockSizes", "AggregatedBlock"}); }

/// The word before the first equals sign. What precedes it may be a log's prefix.
std::string_view first_key(std::string_view line) {
  const std::size_t equals = line.find('=');
  const std::string_view before = words::trim(line.substr(0, equals == std::string_view::npos ? 0 : equals));
  return before.substr(before.find_last_of(" \t#>") + 1);
}

/// Removes the value that the text starts with. Blanks end it, unless they are in quotes or brackets or follow a comma.
std::string_view take_value(std::string_view& text, std::size_t line) {
  const bool after_blank = text.starts_with(' ') || text.starts_with('\t');
  text = words::trim(text);
  if (text.starts_with('"')) {
    const std::size_t close = text.find('"', 1);
    if (close == std::string_view::npos) {
      fail_at(line, "a quote is not closed");
    }
    const std::string_view value = text.substr(1, close - 1);
    if (value.find('=') != std::string_view::npos) {
      fail_at(line, "quotes go round one value, not round the keys after it");
    }
    text.remove_prefix(close + 1);
    return value;
  }
  const std::string_view all = text;
  bool in_brackets = false;
  for (bool goes_on = true, may_be_key = after_blank; goes_on && !text.empty(); may_be_key = true) {
    std::string_view rest = text;
    const std::string_view word = take_word(rest);
    if (may_be_key && word.find('=') != std::string_view::npos) {
      break;
    }
    text = rest;
    const std::size_t bracket = word.find_last_of("[]");
    in_brackets = bracket == std::string_view::npos ? in_brackets : word[bracket] == '[';
    goes_on = in_brackets || word.ends_with(',');
  }
  const std::string_view value = all.substr(0, all.size() - text.size());
  return value == "(null)" ? std::string_view() : value;
}

/// "4x2x2"
Point sides_in(std::string_view text, std::size_t line) {
  constexpr std::uint64_t most = 65'535;
  const std::string small = words::lower(text);
  const std::vector<std::string_view> parts = words::split(small, 'x');
  Point sides{};
  for (std::size_t axis = 0; axis < sides.size(); ++axis) {
    sides[axis] = parts.size() == sides.size() ? words::whole_number(parts[axis]).value_or(0) : 0;
    if (sides[axis] < 1 || sides[axis] > most) {
      fail_at(line, fmt::format("a torus needs Dims such as 4x2x2, not '{}'", excerpt(text)));
    }
  }
  return sides;
}

std::string_view keys_of(Shape shape) {
  return shape == Shape::tree ? "Nodes, Switches or LinkSpeed" : shape == Shape::torus ? "Dims or Nodes" : "Nodes";
}

SlurmEntry read_entry(std::string_view text, std::size_t line, Shape shape) {
  SlurmEntry entry{.name = {}, .line = line};
  std::string dims;
  for (bool first = true; !words::trim(text).empty(); first = false) {
    const std::size_t equals = text.find('=');
    const std::string_view key = words::trim(text.substr(0, equals));
    if (equals == std::string_view::npos) {
      fail_at(line, fmt::format("expected KEY=VALUE, not '{}'", excerpt(key)));
    }
    text.remove_prefix(equals + 1);
    const std::string_view value = take_value(text, line);
    std::string* field = first                                                ? &entry.name
                         : same_word(key, "Nodes")                            ? &entry.hosts
                         : same_word(key, "Switches") && shape == Shape::tree ? &entry.children
                         : same_word(key, "Dims") && shape == Shape::torus    ? &dims
                                                                              : nullptr;
    if (field != nullptr && !field->empty()) {
      fail_at(line, fmt::format("{} is given twice", key));
    }
    if (field != nullptr) {
      *field = value;
    } else if (!is_one_of(key, {"LinkSpeed", "Level", "BlockIndex", "BlockSize", "RingIndex", "RingSize"})) {
      fail_at(line, fmt::format("unknown key '{}'; expected {}", excerpt(key), keys_of(shape)));
    }
  }
  if (shape == Shape::torus) {
    entry.sides = sides_in(dims, line);
    entry.regions.push_back({.sides = entry.sides, .hosts = entry.hosts});
  }
  return entry;
}

/// The line without its comment, joined to those that a backslash continues it on.
std::string statement_at(Lines& lines) {
  std::string statement;
  do {
    // An indented key is no part of the value before it.
    if (!statement.empty() && lines.text().find('=') != std::string_view::npos &&
        lines.whole().find_first_of(" \t") == 0) {
      statement += ' ';
    }
    statement += words::trim(lines.text().substr(0, lines.text().find('#')));
    if (!statement.ends_with('\\')) {
      break;
    }
    statement.pop_back();
  } while (lines.next());
  return statement;
}

/// Most likely a misspelt key or the rest of a wrapped line: to skip it would lose hosts.
bool is_stray_part(std::string_view statement, bool follows_entry) {
  return mentions(statement, "Nodes=") || mentions(statement, "Switches=") ||
         (follows_entry && (statement.find_first_of(" \t$") == std::string::npos || mentions(statement, "LinkSpeed=") ||
                            mentions(statement, "Size=")));
}

}  // namespace

bool is_slurm_conf(std::string_view text) {
  for (Lines lines(text); lines.next();) {
    if (const std::string_view key = first_key(lines.text()); shape_named(key) || is_about_scheduling(key)) {
      return true;
    }
  }
  return false;
}

Cabling read_slurm_conf(std::string_view text) {
  std::vector<SlurmEntry> entries;
  Shape file_shape = Shape::tree;
  std::optional<std::size_t> skipped;
  for (Lines lines(text); lines.next();) {
    const std::size_t line = lines.number();
    const std::string statement = statement_at(lines);
    const std::string_view key = first_key(statement);
    if (mentions(statement, "PlacementDims=")) {  // The shapes of the jobs that a torus takes.
      continue;
    }
    if (const auto shape = shape_named(key)) {
      if (!entries.empty() && *shape != file_shape) {
        fail_at(line, fmt::format("{} follows entries of another kind; a topology has one kind", key));
      }
      file_shape = *shape;
      entries.push_back(read_entry(std::string_view(statement).substr(key.data() - statement.data()), line, *shape));
    } else if (begins_with(statement, "include ") || begins_with(statement, "include\t")) {
      fail_at(line, "Include is not followed; join the files, or give the output of `scontrol show topology`");
    } else if (statement.empty() || statement.starts_with("```") || is_about_scheduling(key)) {
      continue;
    } else if (is_stray_part(statement, !entries.empty())) {
      fail_at(line, fmt::format("expected SwitchName=, BlockName= or RingName=, not '{}'; was a line wrapped?",
                                excerpt(statement)));
    } else if (!entries.empty()) {
      skipped = skipped.value_or(line);
    }
  }
  Cabling cabling = lay_out(file_shape, entries);
  if (file_shape == Shape::torus) {
    cabling.warnings.emplace_back(
        "`scontrol show topology` gives no coordinates; assumed that the nodes fill a torus in order, x first; "
        "`scontrol show topoconf` gives them");
  }
  if (skipped) {
    cabling.warnings.push_back(fmt::format("skipped text that is not Slurm's, first on line {}", *skipped));
  }
  return cabling;
}

}  // namespace topoplan::read::fabric
