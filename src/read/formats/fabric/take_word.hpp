#pragma once

#include <algorithm>
#include <string_view>

namespace topoplan::read::fabric {

/// Removes the first word from the text and returns it; empty at the end.
inline std::string_view take_word(std::string_view& text, std::string_view blanks = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(blanks));
  text.remove_prefix(word.size());
  return word;
}

}  // namespace topoplan::read::fabric
