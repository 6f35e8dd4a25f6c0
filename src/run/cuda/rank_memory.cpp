#include "run/cuda/rank_memory.hpp"

namespace topoplan::run::cuda {

RankMemory::RankMemory(std::vector<int> gpus, std::span<const BufferSizes> sizes)
    : gpus_(std::move(gpus)), buffers_(sizes.size()) {
  const auto padded = [](std::uint64_t bytes) {
    constexpr std::uint64_t alignment = 256;
    return (bytes + alignment - 1) / alignment * alignment;
  };
  std::map<int, std::uint64_t> totals;
  for (std::size_t rank = 0; rank < sizes.size(); ++rank) {
    for (const std::uint64_t bytes : sizes[rank]) {
      totals[gpus_[rank]] += padded(bytes);
    }
  }
  std::map<int, std::byte*> unused;
  for (const auto& [gpu, bytes] : totals) {
    allocations_[gpu] = allocate(gpu, Bytes(bytes));
    unused[gpu] = allocations_[gpu].get();
    check_cuda(cudaMemset(unused[gpu], 0xFF, bytes), "wipe memory");
  }
  for (std::size_t rank = 0; rank < sizes.size(); ++rank) {
    for (std::size_t buffer = 0; buffer < sizes[rank].size(); ++buffer) {
      buffers_[rank][buffer] = unused[gpus_[rank]];
      unused[gpus_[rank]] += padded(sizes[rank][buffer]);
    }
  }
  finish();
}

std::byte* RankMemory::address(const gpu::Site& site) const {
  return buffers_[site.rank][static_cast<std::size_t>(site.place.buffer)] + site.place.offset;
}

void RankMemory::write(const gpu::Site& site, std::span<const std::byte> bytes) const {
  use_gpu(gpus_[site.rank]);
  check_cuda(cudaMemcpy(address(site), bytes.data(), bytes.size(), cudaMemcpyHostToDevice), "copy to a GPU");
}

void RankMemory::finish() const {
  for (const auto& [gpu, memory] : allocations_) {
    finish_gpu(gpu);
  }
}

void RankMemory::read(const gpu::Site& site, std::span<std::byte> bytes) const {
  use_gpu(gpus_[site.rank]);
  check_cuda(cudaMemcpy(bytes.data(), address(site), bytes.size(), cudaMemcpyDeviceToHost), "copy from a GPU");
}

}  // namespace topoplan::run::cuda
