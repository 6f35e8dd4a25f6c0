#include "read/formats/pasted_text.hpp"

#include <fmt/format.h>

#include <array>

#include "base/letters.hpp"
#include "topoplan/error.hpp"

namespace topoplan::read {
namespace {

using namespace std::string_view_literals;

/// How logs and web pages spell things that only separate words. The first few stand for the escape character.
constexpr std::array spelt_blanks = {"\\x1b"sv, "\\u001b"sv, "\\033"sv, "#033"sv,   "\\e"sv,    "\\t"sv,    "\\r"sv,
                                     "#011"sv,  "&nbsp;"sv,  "&gt;"sv,  "&#160;"sv, "<td>"sv,   "</td>"sv,  "<th>"sv,
                                     "</th>"sv, "<tr>"sv,    "<pre>"sv, "</pre>"sv, "<code>"sv, "</code>"sv};
constexpr std::array spelt_line_ends = {"\\n"sv, "#012"sv, "<br>"sv, "<br/>"sv, "<br />"sv, "</tr>"sv};

/// The length of the spelling that the text starts with; 0 if there is none.
template <std::size_t N>
std::size_t leading(std::string_view text, const std::array<std::string_view, N>& spellings) {
  if (text[0] == '\\' || text[0] == '#' || text[0] == '&' || text[0] == '<') {
    for (const std::string_view spelling : spellings) {
      if (begins_with(text, spelling)) {
        return spelling.size();
      }
    }
  }
  return 0;
}

/// The length of a code such as "[4m" or "[K". The escape character before it is often lost in pasting.
std::size_t leading_style(std::string_view text) {
  if (text[0] != '[') {
    return 0;
  }
  const std::size_t end = text.find_first_not_of("0123456789;", 1);
  if (end == std::string_view::npos) {
    return 0;
  }
  return to_lower(text[end]) == 'm' || to_lower(text[end]) == 'k' ? end + 1 : 0;
}

bool starts_word(char letter) { return is_letter(letter) || is_digit(letter); }

std::size_t end_of_word(std::string_view line, std::size_t start) {
  bool numeric = true;
  std::size_t end = start;
  for (std::size_t at = start; at < line.size(); ++at) {
    const char letter = line[at];
    const bool in_list = letter == ',' && numeric && at + 1 < line.size() && is_digit(line[at + 1]);
    if (starts_word(letter)) {
      numeric = numeric && is_digit(letter);
      end = at + 1;
    } else if (!in_list && letter != '_' && letter != '-' && letter != '.' && letter != '/') {
      break;
    }
  }
  return end;
}

std::string_view within_limit(std::string_view text) {
  if (text.size() > PastedText::max_bytes) {
    throw Error(fmt::format("a tool's output can be at most {} MiB long; cut out the part that matters",
                            PastedText::max_bytes >> 20U));
  }
  return text;
}

}  // namespace

PastedText::PastedText(std::string_view text) : lines_(within_limit(text)) {}

bool PastedText::next() {
  words_.clear();
  while (words_.empty()) {
    if (rest_.empty()) {
      if (!lines_.next()) {
        return false;
      }
      rest_ = lines_.whole();
    }
    read_line();
    split_line();
  }
  return true;
}

void PastedText::read_line() {
  line_.clear();
  while (!rest_.empty()) {
    if (const std::size_t size = leading(rest_, spelt_line_ends)) {
      rest_.remove_prefix(size);
      return;
    }
    const std::size_t blank = std::max(leading(rest_, spelt_blanks), leading_style(rest_));
    if (!rest_.starts_with("\\_")) {  // Markdown's way to write mlx5_0.
      line_ += blank > 0 ? ' ' : rest_[0];
    }
    rest_.remove_prefix(std::max<std::size_t>(blank, 1));
  }
}

void PastedText::split_line() {
  const std::string_view line = line_;
  for (std::size_t at = 0; at < line.size();) {
    if (starts_word(line[at])) {
      words_.push_back(line.substr(at, end_of_word(line, at) - at));
      at += words_.back().size();
    } else {
      ++at;
    }
  }
}

}  // namespace topoplan::read
