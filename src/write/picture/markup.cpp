#include "write/picture/markup.hpp"

#include <array>

#include "base/messages.hpp"

namespace topoplan::write::picture {

std::string markup_escaped(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string result;
  for (const char letter : printable(text)) {
    if (const std::size_t place = special.find(letter); place != std::string_view::npos) {
      result += entities.at(place);
    } else {
      result += letter;
    }
  }
  return result;
}

}  // namespace topoplan::write::picture
