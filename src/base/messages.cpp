#include "base/messages.hpp"

#include <fmt/format.h>

#include "topoplan/error.hpp"

namespace topoplan::inline base {

void fail_at(std::size_t line, std::string_view message) { throw Error(fmt::format("line {}: {}", line, message)); }

std::string excerpt(std::string_view text, std::size_t most) {
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool inside_character = (byte & 0xC0U) == 0x80U && shown.size() < most + 3;
    if (shown.size() >= most && !inside_character) {
      return shown + "...";
    }
    shown += byte < ' ' || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return shown;
}

}  // namespace topoplan::inline base
