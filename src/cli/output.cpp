#include "cli/output.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/progress.hpp"
#include "topoplan/error.hpp"

namespace topoplan::cli {
namespace {

void print_remark(const char* kind, std::string_view message) {
  const auto lock = ProgressLine::make_way();
  std::fprintf(stderr, "%s: %s\n", kind, printable(message).c_str());
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    // U+0080 to U+009F are controls too. UTF-8 writes them as 0xC2 and their own value.
    const bool ends_high_control = byte >= 0x80 && byte <= 0x9F && shown.ends_with('\xC2');
    if (ends_high_control) {
      shown.pop_back();
    }
    if (byte < ' ' || byte == 0x7F || ends_high_control) {
      shown += fmt::format("\\u{:04x}", byte);
    } else {
      shown += letter;
    }
  }
  return shown;
}

void print_line(std::string_view line) {
  ProgressLine::result_begins();
  std::puts(printable(line).c_str());
}

void print_json(const JsonBody& body) { print_line(json_text(body)); }

void print_json(JsonObject members) {
  print_json([&](JsonWriter& json) { json.object(members); });
}

void print_note(std::string_view message) { print_remark("note", message); }

void print_warning(std::string_view message) { print_remark("warning", message); }

void print_error(std::string_view message) { print_remark("error", message); }

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

}  // namespace topoplan::cli
