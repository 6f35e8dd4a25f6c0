// Numbers as tools print them, whatever the locale. Each reader gives nothing unless the whole word is its number.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace topoplan::inline base {

template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view word, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base...);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

/// Finite.
inline std::optional<double> real_number(std::string_view word) {
  const auto value = parse_number<double>(word);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

/// From 0 to `most`.
inline std::optional<int> small_number(std::string_view word, unsigned most = 999'999'999) {
  const auto value = parse_number<unsigned>(word);
  return value && *value <= most ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

/// Without "0x".
inline std::optional<std::uint32_t> hexadecimal(std::string_view word) { return parse_number<std::uint32_t>(word, 16); }

/// The places that are set, as Linux lists CPUs: "0-7,32".
template <typename Bits>
std::string number_list(const Bits& set) {
  std::string list;
  for (std::size_t at = 0; at < set.size(); ++at) {
    if (set[at] && (at == 0 || !set[at - 1])) {
      list.append(list.empty() ? "" : ",").append(std::to_string(at));
    } else if (set[at] && (at + 1 == set.size() || !set[at + 1])) {
      list.append("-").append(std::to_string(at));
    }
  }
  return list;
}

}  // namespace topoplan::inline base
