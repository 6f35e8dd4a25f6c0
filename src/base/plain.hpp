// Values as JSON and Python both see them: quantities are numbers in base units, and enumerations are their names.
#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "topoplan/units.hpp"

namespace topoplan::inline base {

constexpr std::uint64_t plain(Bytes size) { return size.count(); }
constexpr double plain(Bandwidth rate) { return rate.bytes_per_second(); }
constexpr double plain(Duration time) { return time.seconds(); }

template <typename Enum>
requires std::is_enum_v<Enum> std::string_view plain(Enum value) { return to_string(value); }

template <typename Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <typename Value>
concept List = std::same_as<Value, std::vector<typename Value::value_type>>;

/// Values by name, in order.
template <typename Value>
using Named = std::vector<std::pair<std::string_view, Value>>;
template <typename Value>
concept Dictionary = std::same_as<Value, Named<typename Value::value_type::second_type>>;

}  // namespace topoplan::inline base
