#include "base/messages.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <vector>

#include "topoplan/error.hpp"

namespace topoplan::inline base {
namespace {

struct Character {
  unsigned code = 0;
  std::size_t bytes = 0;  ///< 0 if it is malformed.
};

Character first_character(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) {
    return {first, length == 0 ? 1U : 0U};
  }
  unsigned code = first & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if (starts_character(next)) {
      return {};
    }
    code = code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
  }
  constexpr std::array<unsigned, 3> least{0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return {code, code < least.at(length - 2) || code > 0x10ffff || surrogate ? 0 : length};
}

}  // namespace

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

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (bytes == 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0xfffe || code == 0xffff) {
      result += fmt::format("\\u{:04x}", code);
    } else if (bytes == 1) {
      result += text.front();
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return result;
}

std::string shortened(std::string_view text, std::size_t characters) {
  std::string whole = printable(text);
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    if (starts_character(whole[at])) {
      starts.push_back(at);
    }
  }
  if (starts.size() <= characters) {
    return whole;
  }
  return whole.substr(0, starts[characters / 2]) + "…" + whole.substr(starts[starts.size() - (characters - 1) / 2]);
}

}  // namespace topoplan::inline base
