// All that commands print goes through here, so that control characters in users' text never reach the terminal.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/json_writer.hpp"

namespace topoplan::cli {

/// The text with each control character, line ends included, spelled as in JSON: \u001b. Use it to measure a column.
std::string printable(std::string_view text);

template <typename Quantity>
std::string or_unknown(const std::optional<Quantity>& quantity) {
  return quantity ? to_string(*quantity) : "unknown";
}

/// One line of the result, on standard output.
void print_line(std::string_view line = {});

template <typename First, typename... Rest>
void print_line(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest) {
  print_line(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...));
}

/// For what only a command has. The library's results go through print_result.
void print_json(const JsonBody& body);
void print_json(JsonObject members);

/// On standard error. A note says how the input was read and what was assumed; a warning, what is wrong with a result.
void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_error(std::string_view message);

/// Throws Error if anything could not be written to standard output.
void finish_output();

}  // namespace topoplan::cli
