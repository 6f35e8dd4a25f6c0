#include "base/json_scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/messages.hpp"
#include "topoplan/error.hpp"

namespace topoplan::inline base {
namespace {

/// Where the digits that start at `from` end.
std::size_t after_digits(std::string_view text, std::size_t from) {
  while (from < text.size() && text[from] >= '0' && text[from] <= '9') {
    ++from;
  }
  return from;
}

/// Moves the first `length` bytes of `rest` through nlohmann's parser.
nlohmann::json decode_token(std::string_view& rest, std::size_t length, std::uint32_t line) {
  try {
    nlohmann::json value = nlohmann::json::parse(rest.substr(0, length));
    rest.remove_prefix(length);
    return value;
  } catch (const nlohmann::json::exception& error) {
    if (length >= rest.size()) {
      throw JsonScanner::CutShort();
    }
    // Its explanation, without the prefix and the quotation of a token that may be of any length.
    std::string_view cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    fail_at(line, fmt::format("not valid JSON: {}", excerpt(cause.substr(0, cause.find("; last read")), 120)));
  }
}

}  // namespace

JsonScanner::JsonScanner(LineBlocks blocks) : blocks_(std::move(blocks)), rest_(blocks_()) {}

bool JsonScanner::advance() {
  while (!rest_.empty()) {
    const char letter = rest_.front();
    if (letter != ' ' && letter != '\n' && letter != '\t' && letter != '\r') {
      return true;
    }
    rest_.remove_prefix(1);
    if (rest_.empty()) {
      rest_ = blocks_();
    }
    if (letter != ' ' && letter != '\t' && !rest_.empty()) {
      line_ += letter == '\n' || rest_.front() != '\n' ? 1 : 0;
    }
  }
  return false;
}

void JsonScanner::take_word(std::string_view word) {
  if (!rest_.starts_with(word)) {
    if (word.starts_with(rest_)) {
      throw CutShort();
    }
    fail_for_want_of("a value");
  }
  rest_.remove_prefix(word.size());
}

void JsonScanner::take_string(std::string& text) {
  std::size_t end = 1;
  while (end < rest_.size() && needs_no_escape(rest_[end])) {
    ++end;
  }
  if (end < rest_.size() && rest_[end] == '"') {
    // In a long array, most are what the element before had in the same place.
    if (const std::string_view plain = rest_.substr(1, end - 1); text != plain) {
      text = plain;
    }
    rest_.remove_prefix(end + 1);
    return;
  }
  while (end < rest_.size() && rest_[end] != '"' && rest_[end] != '\n') {
    end += rest_[end] == '\\' && rest_.substr(end + 1, 1) != "\n" ? 2 : 1;
  }
  // A line may end a block, so a string that it breaks must not pass for the end of the text.
  if (end < rest_.size() && rest_[end] == '\n') {
    fail_at(line_, "not valid JSON: a string is not closed on the line where it starts");
  }
  text = decode_token(rest_, end + 1, line_).get<std::string>();
}

JsonScanner::Number JsonScanner::take_number() {
  const std::size_t digits = after_digits(rest_, 0);
  const auto next_is = [&](std::size_t place, char letter) { return place < rest_.size() && rest_[place] == letter; };
  const std::size_t fraction = next_is(digits, '.') ? after_digits(rest_, digits + 1) : digits;
  std::size_t end = fraction;
  while (next_is(end, 'e') || next_is(end, 'E') || next_is(end, '-') || next_is(end, '+')) {
    end = after_digits(rest_, end + 1);
    end = next_is(end, '.') ? after_digits(rest_, end + 1) : end;
  }
  const auto parses = [&](auto& value) {
    const std::string_view written = rest_.substr(0, end);
    const auto [stop, error] = std::from_chars(written.data(), written.data() + written.size(), value);
    return error == std::errc() && stop == written.data() + written.size();
  };
  // from_chars would take "01" and "1.", which JSON does not.
  if (digits > 0 && (digits == 1 || rest_.front() != '0') && fraction != digits + 1) {
    if (std::uint64_t whole = 0; end == digits && parses(whole)) {
      rest_.remove_prefix(end);
      return {static_cast<double>(whole), whole};
    }
    if (double value = 0; parses(value)) {
      rest_.remove_prefix(end);
      return {value};
    }
  }
  return {decode_token(rest_, end, line_).get<double>()};
}

void JsonScanner::fail_for_want_of(std::string_view expected) const {
  const std::string_view found = rest_.substr(0, std::min(rest_.find_first_of("\r\n"), rest_.size()));
  fail_at(line_, fmt::format("not valid JSON: expected {}, not '{}'", expected, excerpt(found, 20)));
}

std::string escaped_json(std::string_view text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    throw Error(fmt::format("'{}' is not UTF-8, so JSON cannot hold it", excerpt(text)));
  }
}

}  // namespace topoplan::inline base
