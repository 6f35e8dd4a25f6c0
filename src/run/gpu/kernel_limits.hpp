// What kernels and the host must agree on. nvcc reads this as C++17.
#pragma once

#include <array>

#include "topoplan/reduction.hpp"

namespace topoplan::run::gpu {

inline constexpr std::array kernel_types{ElementType::float32, ElementType::float16, ElementType::bfloat16,
                                         ElementType::int32};

/// Of one sum.
inline constexpr std::size_t max_sources = 16;

}  // namespace topoplan::run::gpu
