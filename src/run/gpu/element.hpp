// What kernels and the host must agree on. nvcc reads this as C++17.
#pragma once

#include <cstddef>
#include <cstdint>

namespace topoplan::run::gpu {

enum class Element : std::uint8_t { float32, float16, bfloat16, int32 };

constexpr std::size_t bytes_of(Element element) {
  return element == Element::float16 || element == Element::bfloat16 ? 2 : 4;
}

/// Of one sum.
inline constexpr std::size_t max_sources = 16;

}  // namespace topoplan::run::gpu
