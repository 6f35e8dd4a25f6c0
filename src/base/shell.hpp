#pragma once

#include <string>
#include <string_view>

namespace topoplan::inline base {

/// One word of a POSIX shell, whatever the text holds.
inline std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) {
    quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  }
  return quoted + '\'';
}

}  // namespace topoplan::inline base
