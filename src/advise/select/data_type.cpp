#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "topoplan/select.hpp"

namespace topoplan {
namespace {

constexpr auto data_type_names = std::to_array<std::string_view>(
    {"int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "bfloat16", "float32", "float64",
     "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e4m3b15"});

constexpr auto data_type_aliases = std::to_array<std::pair<std::string_view, DataType>>({
    {"int", DataType::int32},
    {"half", DataType::float16},
    {"fp16", DataType::float16},
    {"bf16", DataType::bfloat16},
    {"float", DataType::float32},
    {"fp32", DataType::float32},
    {"double", DataType::float64},
    {"fp64", DataType::float64},
    {"e4m3", DataType::float8_e4m3fn},
});

/// FP8 types are told apart by their ends alone, and every library spells their starts in its own way.
std::string_view without_type_prefix(std::string_view name) {
  for (const std::string_view prefix : {"torch.", "float8_", "float8", "fp8_", "fp8", "f8"}) {
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  }
  return name;
}

}  // namespace

std::string_view to_string(DataType type) { return data_type_names.at(static_cast<std::size_t>(type)); }

DataType parse_data_type(std::string_view text) {
  std::string small = words::lower(words::trim(text));
  std::replace(small.begin(), small.end(), '-', '_');
  const std::string_view given = without_type_prefix(small);
  for (std::size_t place = 0; place < data_type_names.size(); ++place) {
    if (given == without_type_prefix(data_type_names.at(place))) {
      return static_cast<DataType>(place);
    }
  }
  for (const auto& [alias, type] : data_type_aliases) {
    if (given == alias) {
      return type;
    }
  }
  throw Error(fmt::format("unknown data type '{}'; choose from {}", excerpt(text), fmt::join(data_type_names, ", ")));
}

}  // namespace topoplan
