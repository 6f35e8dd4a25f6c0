#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "topoplan/error.hpp"
#include "topoplan/reduction.hpp"

namespace topoplan {
namespace {

// Both in the order of ElementType.
constexpr auto element_names =
    std::to_array<std::string_view>({"int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "bfloat16",
                                     "float32", "float64", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2",
                                     "float8_e5m2fnuz", "float8_e4m3b15", "int16", "uint16", "long_double"});
constexpr std::array<std::size_t, element_names.size()> element_sizes{1, 1, 4, 4, 8, 8, 2, 2, 4,
                                                                      8, 1, 1, 1, 1, 1, 2, 2, sizeof(long double)};

constexpr auto data_type_aliases = std::to_array<std::pair<std::string_view, ElementType>>({
    {"int", ElementType::int32},
    {"half", ElementType::float16},
    {"fp16", ElementType::float16},
    {"bf16", ElementType::bfloat16},
    {"float", ElementType::float32},
    {"fp32", ElementType::float32},
    {"double", ElementType::float64},
    {"fp64", ElementType::float64},
    {"e4m3", ElementType::float8_e4m3fn},
});

/// FP8 types are told apart by their ends alone, and every library spells their starts in its own way.
std::string_view without_type_prefix(std::string_view name) {
  for (const std::string_view prefix : {"torch.", "float8_", "float8", "fp8_", "fp8", "f8"}) {
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  }
  return name;
}

}  // namespace

std::size_t size_of(ElementType type) { return element_sizes.at(static_cast<std::size_t>(type)); }

std::string_view to_string(ElementType type) { return element_names.at(static_cast<std::size_t>(type)); }

ElementType parse_data_type(std::string_view text) {
  const auto names = std::span(element_names).first(static_cast<std::size_t>(ElementType::int16));
  std::string small = words::lower(words::trim(text));
  std::replace(small.begin(), small.end(), '-', '_');
  const std::string_view given = without_type_prefix(small);
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (given == without_type_prefix(names[place])) {
      return static_cast<ElementType>(place);
    }
  }
  for (const auto& [alias, type] : data_type_aliases) {
    if (given == alias) {
      return type;
    }
  }
  throw Error(fmt::format("unknown data type '{}'; choose from {}", excerpt(text), fmt::join(names, ", ")));
}

}  // namespace topoplan
