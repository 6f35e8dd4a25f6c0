#include "formats/json_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <iterator>
#include <nlohmann/json.hpp>
#include <tuple>

#include "formats/messages.hpp"
#include "topology/interruption.hpp"
#include "topoplan/error.hpp"

namespace topoplan {
namespace {

constexpr std::size_t max_depth = 32;
/// Of values outside the streamed arrays. There is room for a list of every node of the largest topology.
constexpr std::size_t max_held_values = 4'000'000;

/// Lets the builder see how far the parser has read, which the parser's events do not say.
class WatchedCursor {
 public:
  // NOLINTBEGIN(readability-identifier-naming): std::iterator_traits fixes these names.
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;
  // NOLINTEND(readability-identifier-naming)

  explicit WatchedCursor(const char** position) : position_(position) {}
  reference operator*() const { return **position_; }
  WatchedCursor& operator++() {
    ++*position_;
    return *this;
  }
  bool operator==(const WatchedCursor& other) const { return *position_ == *other.position_; }

 private:
  const char** position_;
};

/// The parser's own explanation, without its prefix and its quotation of a token that may be of any length.
std::string_view cause_in(std::string_view what) {
  const std::size_t dash = what.find(" - ");
  what.remove_prefix(dash != std::string_view::npos ? dash + 3 : what.find("] ") + 2);
  return what.substr(0, what.find("; last read"));
}

void check_format(const JsonValue& root, const JsonFormat& format) {
  const JsonValue* name = root.find("format");
  if (name == nullptr) {
    root.fail(fmt::format(R"(this JSON is not a {0} file: it lacks "format": "{0}")", format.name));
  }
  if (name->string() != format.name) {
    name->must_be(fmt::format("\"{}\"", format.name));
  }
  const JsonValue& version = root.at("version");
  if (version.whole() > format.version) {
    version.fail(fmt::format("the file has version {}, but this topoplan reads up to version {}; upgrade it",
                             version.whole(), format.version));
  }
  if (version.whole() == 0) {
    version.must_be("at least 1");
  }
}

}  // namespace

/// Turns nlohmann's parsing events into JsonValues.
class JsonBuilder {
 public:
  JsonBuilder(std::string_view text, std::initializer_list<JsonStream> streams)
      : streams_(streams), position_(text.data()), counted_(text.data()), end_(text.data() + text.size()) {}

  JsonValue parse() {
    nlohmann::json::sax_parse(WatchedCursor(&position_), WatchedCursor(&end_), this);
    if (position_ != end_) {
      fail_at(line(), "not valid JSON: a zero byte");
    }
    return std::move(root_);
  }

  JsonValue parse(const JsonFormat& format) {
    JsonValue root = parse();
    if (root.type_ != Type::object) {
      root.fail(fmt::format("a {} file holds one JSON object, not {}", format.name, root.describe()));
    }
    check_format(root, format);
    if (first_fault_) {
      std::rethrow_exception(first_fault_);
    }
    return root;
  }

  bool null() { return close(open(Type::null)); }
  bool boolean(bool value) { return add_number(Type::boolean, value ? 1 : 0, 0); }
  bool number_unsigned(std::uint64_t value) { return add_number(Type::whole, value, static_cast<double>(value)); }
  bool number_integer(std::int64_t value) { return add_number(Type::number, 0, static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*spelling*/) { return add_number(Type::number, 0, value); }
  bool string(const std::string& text) {
    JsonValue& value = open(Type::string);
    value.text_ = text;
    return close(value);
  }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(const std::string& name) {
    key_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return descend(Type::object); }
  bool start_array(std::size_t /*size*/) { return descend(Type::array); }
  bool end_object() {
    refuse_repeated_keys(*path_.back());
    return ascend();
  }
  bool end_array() { return ascend(); }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
    const std::string_view cause = cause_in(error.what());
    if (root_.line_ == 0 && cause.starts_with("unexpected end")) {
      throw Error("the input is empty");
    }
    if (position_ == end_ && !path_.empty() && !cause.starts_with("unexpected '")) {
      fail_at(line(), fmt::format("the JSON is cut short, inside {} that starts on line {}", path_.back()->describe(),
                                  path_.back()->line_));
    }
    fail_at(line(), fmt::format("not valid JSON: {}", excerpt(cause, 120)));
  }

 private:
  using Type = JsonValue::Type;

  /// The line of the last byte read. That may be the line end after a number, which belongs to the same line.
  std::uint32_t line() {
    for (; position_ - counted_ > 1; ++counted_) {
      line_ += static_cast<std::uint32_t>(*counted_ == '\n' || (*counted_ == '\r' && counted_[1] != '\n'));
    }
    return line_;
  }

  JsonValue& open(Type type) {
    if (++held_ > max_held_values) {
      fail_at(line(), fmt::format("one entry holds more than {} values", max_held_values));
    }
    const bool streamed = stream_ != nullptr && path_.size() == 2;
    JsonValue& value = path_.empty() ? root_ : streamed ? element_ : path_.back()->children_.emplace_back();
    value.type_ = type;
    value.line_ = line();
    value.key_ = key_;
    key_.clear();
    return value;
  }

  bool close(const JsonValue& value) {
    if (&value != &element_) {
      return true;
    }
    try {
      if (!first_fault_) {
        stream_->take(element_);
      }
    } catch (const Error&) {
      first_fault_ = std::current_exception();
    }
    element_.children_.clear();
    held_ = held_before_stream_;
    return true;
  }

  bool add_number(Type type, std::uint64_t whole, double number) {
    JsonValue& value = open(type);
    value.whole_ = whole;
    value.number_ = number;
    return close(value);
  }

  bool descend(Type type) {
    allow_interruption();
    if (path_.size() == max_depth) {
      fail_at(line(), fmt::format("the JSON is nested more than {} levels deep", max_depth));
    }
    JsonValue& value = open(type);
    if (path_.size() == 1) {
      const auto* found = std::find_if(streams_.begin(), streams_.end(),
                                       [&](const JsonStream& stream) { return stream.key == value.key_; });
      stream_ = type == Type::array && found != streams_.end() ? found : nullptr;
      held_before_stream_ = held_;
    }
    path_.push_back(&value);
    return true;
  }

  bool ascend() {
    const JsonValue& value = *path_.back();
    path_.pop_back();
    return close(value);
  }

  void refuse_repeated_keys(const JsonValue& object) {
    sorted_.clear();
    for (const JsonValue& member : object.children_) {
      sorted_.emplace_back(member.key_.size(), member.key_, member.line_);
    }
    std::sort(sorted_.begin(), sorted_.end());
    for (std::size_t i = 1; i < sorted_.size(); ++i) {
      if (const auto& [size, name, at] = sorted_[i]; name == std::get<1>(sorted_[i - 1])) {
        fail_at(at, fmt::format("the key \"{}\" is repeated", excerpt(name)));
      }
    }
  }

  std::initializer_list<JsonStream> streams_;
  const char* position_;
  const char* counted_;
  const char* end_;
  std::uint32_t line_ = 1;

  JsonValue root_;
  JsonValue element_;             ///< Of the streamed array; reused, so that its storage is too.
  std::vector<JsonValue*> path_;  ///< The open arrays and objects, outermost first.
  std::string key_;
  const JsonStream* stream_ = nullptr;
  std::size_t held_ = 0;
  std::size_t held_before_stream_ = 0;
  std::exception_ptr first_fault_;
  /// Keys lead with their length, which settles most comparisons cheaply.
  std::vector<std::tuple<std::size_t, std::string_view, std::uint32_t>> sorted_;
};

JsonValue read_json(std::string_view text, const JsonFormat& format, std::initializer_list<JsonStream> streams) {
  JsonValue root = JsonBuilder(text, streams).parse(format);
  for (const JsonStream& stream : streams) {
    if (const JsonValue* member = root.find(stream.key)) {
      static_cast<void>(member->elements());  // Anything but an array would have been passed over in silence.
    }
  }
  return root;
}

JsonValue parse_json(std::string_view text) { return JsonBuilder(text, {}).parse(); }

std::string json_string(std::string_view text) {
  const auto plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  if (std::all_of(text.begin(), text.end(), plain)) {
    return fmt::format("\"{}\"", text);
  }
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    throw Error(fmt::format("'{}' is not UTF-8, so JSON cannot hold it", excerpt(text)));
  }
}

}  // namespace topoplan
