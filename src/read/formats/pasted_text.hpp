// The words of a tool's output, whatever terminals, logs, mail, web pages and spreadsheets have done to it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/lines.hpp"
#include "topoplan/error.hpp"

namespace topoplan::read {

/// Reads a line at a time:
///
///   for (PastedText lines(text); lines.next();) { use(lines.words(), lines.number()); }
///
/// A word starts with a letter or digit and may hold _ - . and /. A list of numbers (0-3,8) is one word. All else
/// separates words. Spelt-out escape codes and table tags are dropped, and a spelt-out \n ends a line, as in a JSON
/// string.
class PastedText {
 public:
  static constexpr std::size_t max_bytes = std::size_t{64} << 20U;

  /// Throws Error if the text is longer than max_bytes.
  explicit PastedText(std::string_view text);

  /// Moves to the next line that has words; false at the end.
  bool next();
  /// Valid until the next call of next().
  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }
  /// As an editor counts lines, from 1.
  [[nodiscard]] std::size_t number() const { return lines_.number(); }

 private:
  void read_line();
  void split_line();

  Lines lines_;
  std::string_view rest_;  ///< Of the line that lines_ is on.
  std::string line_;
  std::vector<std::string_view> words_;
};

/// What `read` makes of the text or, if it refuses that, of the text unwrapped. The error is always the first one.
template <typename Read>
auto read_even_if_wrapped(std::string_view text, const Read& read) {
  try {
    return read(text);
  } catch (const Error& error) {
    const std::optional<std::string> joined = text.size() <= PastedText::max_bytes ? unwrapped(text) : std::nullopt;
    if (!joined) {
      throw;
    }
    try {
      return read(*joined);
    } catch (const Error&) {
      throw Error(error.what());
    }
  }
}

}  // namespace topoplan::read
