// All that commands print goes through here, so that control characters in users' text never reach the terminal.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/first_few.hpp"
#include "base/json_writer.hpp"
#include "base/table.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::cli {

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

/// See table_lines.
void print_table(Table table, std::string_view alignment = "<", std::string_view indent = "");

/// Output for people is cut to about a screen unless this is called, as --all does. Data is never cut.
void print_everything();
/// How many of `count` things to print, where a screen has room for `most`.
std::size_t room_for(std::size_t count, std::size_t most);
/// "and 5 more ranks", if fewer are `shown` than there are.
void print_rest(std::size_t count, std::size_t shown, std::string_view noun);
/// The nodes' ids, or the first of them.
std::string id_list(const Topology& topology, const std::vector<NodeIndex>& nodes, std::string_view separator);

/// In nccl-tests' units, without their names.
std::string in_microseconds(Duration time);
std::string in_gigabytes(Bandwidth rate, int decimals = 2);

/// For what only a command has. The library's results go through print_result.
void print_json(const JsonBody& body);
void print_json(JsonObject members);

/// On standard error. A note says how the input was read and what was assumed; a warning, what is wrong with a result.
void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_error(std::string_view message);

/// Says so if the output was cut. Throws Error if anything could not be written to standard output.
void finish_output();

}  // namespace topoplan::cli
