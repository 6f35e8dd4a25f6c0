// The few things that we need of the CUDA runtime, with owners for its handles. Every failure is an Error.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "run/gpu/seating.hpp"

namespace topoplan::run::cuda {

/// `action` completes "CUDA could not", such as "launch the graph".
void check_cuda(cudaError_t status, std::string_view action);

/// At least one. The Error says whether the driver is missing or too old, or there is no GPU.
std::vector<gpu::LocalGpu> find_gpus();
void use_gpu(int gpu);
/// Waits for all work on it.
void finish_gpu(int gpu);

/// Whether each can read and write the other's memory, once that is enabled.
bool can_be_peers(int a, int b);
void enable_peers(int a, int b);
void disable_peers(int a, int b);

template <auto Release>
struct Releaser {
  void operator()(auto* handle) const { Release(handle); }
};
template <typename Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using GpuMemory = Owned<std::byte*, cudaFree>;
using PinnedMemory = Owned<std::byte*, cudaFreeHost>;

/// Throws Error unless the GPU has this much free.
void check_room(int gpu, Bytes size);
GpuMemory allocate(int gpu, Bytes size);
/// Near the CPU that this thread runs on.
PinnedMemory allocate_pinned(Bytes size);

class Stream {
 public:
  explicit Stream(int gpu);

  [[nodiscard]] int gpu() const { return gpu_; }
  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

 private:
  int gpu_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
};

/// Calls `enqueue` once to warm up and then `repeats` times in a row, and gives the mean time of those on the slowest
/// stream.
Duration time_each(std::span<const Stream> streams, int repeats, const std::function<void()>& enqueue);

}  // namespace topoplan::run::cuda
