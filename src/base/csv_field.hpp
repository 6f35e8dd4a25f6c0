// Text as a field of a CSV file.
#pragma once

#include <string>
#include <string_view>

namespace topoplan::inline base {

/// Quoted where it has to be. What a spreadsheet would run as a formula gets an apostrophe in front.
inline std::string csv_field(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) {
    field.append(letter == '"' ? 2 : 1, letter);
  }
  return text.find_first_of(",;\"\t\r\n") == std::string_view::npos ? field : '"' + field + '"';
}

}  // namespace topoplan::inline base
