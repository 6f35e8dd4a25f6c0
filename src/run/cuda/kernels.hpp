// How to launch a sum. nvcc reads this as C++17.
#pragma once

#include <cstddef>
#include <cstdint>

#include "run/gpu/kernel_limits.hpp"

namespace topoplan::run::cuda {

/// The kernel's one parameter. Pointers need only be aligned to an element. The target may be one of the sources.
struct SumArguments {
  std::byte* target;
  const std::byte* sources[gpu::max_sources];
  std::uint32_t source_count;
  std::uint32_t bytes;
};

inline constexpr std::uint32_t vector_bytes = 16;
inline constexpr std::uint32_t block_threads = 256;
/// Each thread has this many loads in flight, to hide the latency of memory.
inline constexpr std::uint32_t thread_vectors = 4;

constexpr std::uint32_t sum_blocks(std::uint32_t bytes) {
  constexpr std::uint32_t block_bytes = block_threads * thread_vectors * vector_bytes;
  return (bytes + block_bytes - 1) / block_bytes;
}

/// For cudaKernelNodeParams::func, with sum_blocks blocks of block_threads threads.
void* sum_kernel(ElementType element);

}  // namespace topoplan::run::cuda
