// The input, output and scratch of every rank, in one allocation on each GPU.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "run/cuda/runtime.hpp"
#include "run/gpu/work_graph.hpp"

namespace topoplan::run::cuda {

/// By Buffer.
using BufferSizes = std::array<std::uint64_t, 3>;

class RankMemory {
 public:
  /// Both are by rank. Each buffer is aligned to 256 bytes, and all its bits start as ones: NaN, in a float.
  RankMemory(std::vector<int> gpus, std::span<const BufferSizes> sizes);

  [[nodiscard]] const std::vector<int>& gpus() const { return gpus_; }
  [[nodiscard]] std::byte* address(const gpu::Site& site) const;

  /// The bytes may arrive later, but before `finish` returns.
  void write(const gpu::Site& site, std::span<const std::byte> bytes) const;
  void finish() const;
  void read(const gpu::Site& site, std::span<std::byte> bytes) const;

 private:
  std::vector<int> gpus_;
  std::map<int, GpuMemory> allocations_;
  std::vector<std::array<std::byte*, 3>> buffers_;
};

}  // namespace topoplan::run::cuda
