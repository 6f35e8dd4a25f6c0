#include "cli/output.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "cli/progress.hpp"
#include "topoplan/error.hpp"

namespace topoplan::cli {
namespace {

bool prints_everything = false;
bool was_cut = false;

void print_remark(const char* kind, std::string_view message) {
  const auto lock = ProgressLine::make_way();
  std::fprintf(stderr, "%s: %s\n", kind, printable(message).c_str());
}

}  // namespace

void print_line(std::string_view line) {
  ProgressLine::result_begins();
  std::puts(printable(line).c_str());
}

void print_table(Table table, std::string_view alignment, std::string_view indent) {
  for (const std::string& line : table_lines(std::move(table), alignment)) {
    print_line("{}{}", indent, line);
  }
}

void print_everything() { prints_everything = true; }

std::size_t room_for(std::size_t count, std::size_t most) {
  const bool cuts = count > most && !prints_everything;
  was_cut = was_cut || cuts;
  return cuts ? most : count;
}

void print_rest(std::size_t count, std::size_t shown, std::string_view noun) {
  if (shown < count) {
    print_line("  and {}", words::counted(count - shown, fmt::format("more {}", noun)));
  }
}

std::string id_list(const Topology& topology, const std::vector<NodeIndex>& nodes, std::string_view separator) {
  return first_few(nodes, separator, room_for(nodes.size(), 16),
                   [&](NodeIndex node) { return topology.nodes()[node].id; });
}

std::string in_microseconds(Duration time) { return fmt::format("{:.1f}", time.seconds() * 1e6); }

std::string in_gigabytes(Bandwidth rate, int decimals) {
  return fmt::format("{:.{}f}", rate.bytes_per_second() / 1e9, decimals);
}

void print_json(const JsonBody& body) { print_line(json_text(body)); }

void print_json(JsonObject members) {
  print_json([&](JsonWriter& json) { json.object(members); });
}

void print_note(std::string_view message) { print_remark("note", message); }

void print_warning(std::string_view message) { print_remark("warning", message); }

void print_error(std::string_view message) { print_remark("error", message); }

void finish_output() {
  if (std::exchange(was_cut, false)) {
    print_line("This is cut to a screen; --all prints everything.");
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

}  // namespace topoplan::cli
