// Writes JSON as it is produced, in constant memory. What is unknown or not finite becomes null.
//
//   write_json(out, [&](JsonWriter& json) {
//     json.object({{"seconds", time}, {"steps", json.rows(steps, [&](const Step& step) { json.value(step.bytes); })}});
//   });
#pragma once

#include <fmt/compile.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <string>

#include "base/plain.hpp"

namespace topoplan::inline base {

class JsonWriter;

/// It refers to its value, so it lasts only until the end of the statement.
struct JsonMember {
  template <typename Value>
  JsonMember(std::string_view name, const Value& what);

  std::string_view key;
  const void* value;
  void (*write)(JsonWriter&, const void*);
};
using JsonObject = std::initializer_list<JsonMember>;
using JsonObjects = std::initializer_list<JsonObject>;

/// A value that json_text has already spelled.
struct JsonText {
  std::string_view text;
};

/// Whether a blank follows each comma and colon, and lines are indented.
enum class JsonSpacing : std::uint8_t { spaced, tight };

class JsonWriter {
 public:
  /// Takes the text block by block.
  using Sink = std::function<void(std::string_view)>;

  explicit JsonWriter(Sink sink, JsonSpacing spacing = JsonSpacing::spaced)
      : sink_(std::move(sink)), spaced_(spacing == JsonSpacing::spaced) {}

  /// Anything of plain.hpp, a number, a text, a JsonObject, or a function that writes one value. Throws Error on a text
  /// that is not UTF-8.
  template <typename Value>
  void value(const Value& what) {
    if constexpr (std::invocable<const Value&>) {
      what();
    } else if constexpr (requires { plain(what); }) {
      value(plain(what));
    } else if constexpr (Optional<Value>) {
      what ? value(*what) : put("null");
    } else if constexpr (Dictionary<Value>) {
      object([&] {
        for (const auto& [key, item] : what) {
          member(key, item);
        }
      });
    } else if constexpr (List<Value> || std::same_as<Value, JsonObjects>) {
      value(each(what, [this](const auto& item) { value(item); }));
    } else if constexpr (std::same_as<Value, bool>) {
      put(what ? "true" : "false");
    } else if constexpr (std::is_arithmetic_v<Value>) {
      std::isfinite(what) ? put_number(what) : put("null");
    } else {
      put_string(what);
    }
  }
  void value(std::nullopt_t /*unknown*/) { put("null"); }
  void value(JsonText spelled) { put(spelled.text); }
  void value(JsonObject all) { object(all); }
  void value(const std::filesystem::path& path) { put_string(path.native()); }

  /// `body` writes the members.
  void object(const std::invocable auto& body) { enclose("{", body, "}"); }
  void object(JsonObject all);
  void members(JsonObject all);
  void member(std::string_view key, const auto& what) {
    put_key(key);
    value(what);
  }
  /// A literal key needs no escape, and is copied inline. A long schedule would otherwise take over twice as long.
  template <std::size_t Size>
  [[gnu::always_inline]] void member(const char (&key)[Size], const auto& what) {
    if (is_first_ || line_ends_ || !spaced_) {
      put_key(key);
    } else {
      put(", \"", std::string_view(key, Size - 1), "\": ");
    }
    value(what);
  }

  /// `body` writes the elements.
  void array(const std::invocable auto& body) { enclose("[", body, "]"); }
  void element(const auto& what) {
    separate();
    value(what);
  }
  /// An array as a value, whose elements `write(item)` writes.
  [[nodiscard]] auto each(const auto& items, const auto& write, bool in_rows = false) {
    return [&, in_rows] {
      array([&] {
        for (const auto& item : items) {
          line_ends_ = in_rows;
          separate();
          write(item);
        }
      });
    };
  }
  /// The same with a line for each element.
  [[nodiscard]] auto rows(const auto& items, const auto& write) { return each(items, write, true); }

  /// The next member, element or closing bracket starts a line.
  void new_line() { line_ends_ = true; }
  /// Hands over what is still held.
  void flush() { sink_({block_.data(), std::exchange(used_, 0)}); }

 private:
  void enclose(std::string_view opening, const auto& body, std::string_view closing) {
    put(opening);
    is_first_ = true;
    ++depth_;
    body();
    --depth_;
    if (line_ends_) {
      break_line("");
    }
    is_first_ = false;
    put(closing);
  }
  [[gnu::always_inline]] void put(const auto&... texts) {
    const std::size_t size = (std::string_view(texts).size() + ...);
    if (size > block_.size() - used_) {
      (put_past_block(texts), ...);
      return;
    }
    char* end = block_.data() + std::exchange(used_, used_ + size);
    ((end += std::string_view(texts).copy(end, size)), ...);
  }
  void put_past_block(std::string_view text);
  /// Of a double, the shortest digits that read back as the same.
  void put_number(auto number) {
    constexpr std::size_t longest = 32;
    if (longest > block_.size() - used_) {
      flush();
    }
    used_ = fmt::format_to(block_.data() + used_, FMT_COMPILE("{}"), number) - block_.data();
  }
  void put_string(std::string_view text);
  void put_key(std::string_view key);
  void separate();
  void break_line(std::string_view comma);

  Sink sink_;
  bool spaced_;
  bool is_first_ = true;
  bool line_ends_ = false;
  std::size_t depth_ = 0;
  std::size_t used_ = 0;
  std::array<char, std::size_t{1} << 16U> block_;
};

template <typename Value>
JsonMember::JsonMember(std::string_view name, const Value& what)
    : key(name),
      value(&what),
      write([](JsonWriter& json, const void* erased) { json.value(*static_cast<const Value*>(erased)); }) {}

using JsonBody = std::function<void(JsonWriter&)>;

/// The value that `body` writes, and a line end.
void write_json(std::ostream& out, const JsonBody& body);
/// That value alone.
std::string json_text(const JsonBody& body, JsonSpacing spacing = JsonSpacing::spaced);

}  // namespace topoplan::inline base
