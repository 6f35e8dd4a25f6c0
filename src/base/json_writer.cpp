#include "base/json_writer.hpp"

#include <algorithm>
#include <ostream>

#include "base/json_scanner.hpp"

namespace topoplan::inline base {

void JsonWriter::object(JsonObject all) {
  object([&] { members(all); });
}

void JsonWriter::members(JsonObject all) {
  for (const JsonMember& one : all) {
    put_key(one.key);
    one.write(*this, one.value);
  }
}

void JsonWriter::put_past_block(std::string_view text) {
  flush();
  sink_(text);
}

void JsonWriter::put_string(std::string_view text) {
  if (!std::ranges::all_of(text, [](char letter) { return needs_no_escape(letter); })) {
    put(escaped_json(text));
    return;
  }
  put("\"", text, "\"");
}

void JsonWriter::put_key(std::string_view key) {
  separate();
  put_string(key);
  spaced_ ? put(": ") : put(":");
}

void JsonWriter::separate() {
  const bool is_first = std::exchange(is_first_, false);
  if (line_ends_) {
    break_line(is_first ? "" : ",");
  } else if (!is_first) {
    spaced_ ? put(", ") : put(",");
  }
}

void JsonWriter::break_line(std::string_view comma) {
  constexpr std::string_view deepest = "\n            ";
  line_ends_ = false;
  put(comma, deepest.substr(0, spaced_ ? 1 + depth_ : 1));
}

void write_json(std::ostream& out, const JsonBody& body) {
  JsonWriter json([&](std::string_view block) { out << block; });
  body(json);
  json.flush();
  out << '\n';
}

std::string json_text(const JsonBody& body, JsonSpacing spacing) {
  std::string text;
  JsonWriter json([&](std::string_view block) { text += block; }, spacing);
  body(json);
  json.flush();
  return text;
}

}  // namespace topoplan::inline base
