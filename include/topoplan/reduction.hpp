// The elements of a collective's data, and what one that combines them does. nvcc reads this as C++17.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace topoplan {

enum class ElementType : std::uint8_t {
  int8,
  uint8,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e4m3b15,
  // The rest are MPI's alone.
  int16,
  uint16,
  long_double,
};

constexpr bool is_fp8(ElementType type) {
  return type >= ElementType::float8_e4m3fn && type <= ElementType::float8_e4m3b15;
}
std::size_t size_of(ElementType type);
std::string_view to_string(ElementType type);
/// One of the GPU runtimes' types. Also takes the usual short names, such as "half", "bf16" and "e5m2". Throws Error.
ElementType parse_data_type(std::string_view text);

/// Sums and products of integers wrap around. A NaN in any input gives NaN, and -0 counts as less than +0.
enum class Reduction : std::uint8_t { sum, product, min, max };

}  // namespace topoplan
