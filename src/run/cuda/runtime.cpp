#include "run/cuda/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace topoplan::run::cuda {
namespace {

using Event = Owned<cudaEvent_t, cudaEventDestroy>;

std::string release_name(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

int count_gpus() {
  int driver = 0;
  check_cuda(cudaDriverGetVersion(&driver), "ask the driver");
  if (driver == 0) {
    throw Error("no NVIDIA driver was found: libcuda.so.1 cannot be opened");
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Error(
        fmt::format("the NVIDIA driver is too old: it supports CUDA {}, and topoplan was built with {}; update it, or "
                    "build with an older toolkit",
                    release_name(driver), release_name(CUDART_VERSION)));
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw Error(visible == nullptr
                    ? "the NVIDIA driver finds no GPU"
                    : fmt::format("the NVIDIA driver finds no GPU; CUDA_VISIBLE_DEVICES is '{}'", visible));
  }
  check_cuda(status, "count the GPUs");
  return count;
}

Event new_event(const Stream& stream) {
  use_gpu(stream.gpu());
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "create an event");
  return Event(event);
}

void record(std::span<const Stream> streams, const std::vector<Event>& events) {
  for (std::size_t place = 0; place < streams.size(); ++place) {
    use_gpu(streams[place].gpu());
    check_cuda(cudaEventRecord(events[place].get(), streams[place].get()), "record an event");
  }
}

void finish_streams(std::span<const Stream> streams) {
  for (const Stream& stream : streams) {
    check_cuda(cudaStreamSynchronize(stream.get()), "finish its work");
  }
}

}  // namespace

void check_cuda(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) {
    return;
  }
  const bool lacks_kernel = status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction;
  throw Error(fmt::format("CUDA could not {}: {}{}", action, cudaGetErrorString(status),
                          lacks_kernel ? "; build with -DCMAKE_CUDA_ARCHITECTURES set for this GPU" : ""));
}

std::vector<gpu::LocalGpu> find_gpus() {
  std::vector<gpu::LocalGpu> gpus(count_gpus());
  for (int gpu = 0; gpu < static_cast<int>(gpus.size()); ++gpu) {
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, gpu), "describe a GPU");
    gpus[gpu] = {properties.name, fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                                              properties.pciDeviceID)};
  }
  return gpus;
}

void use_gpu(int gpu) {
  if (const cudaError_t status = cudaSetDevice(gpu); status != cudaSuccess) {
    check_cuda(status, fmt::format("use GPU {}", gpu));
  }
}

void finish_gpu(int gpu) {
  use_gpu(gpu);
  check_cuda(cudaDeviceSynchronize(), "finish its work");
}

bool can_be_peers(int a, int b) {
  int there = 0;
  int back = 0;
  check_cuda(cudaDeviceCanAccessPeer(&there, a, b), "ask about peer access");
  check_cuda(cudaDeviceCanAccessPeer(&back, b, a), "ask about peer access");
  return there != 0 && back != 0;
}

void enable_peers(int a, int b) {
  for (const auto& [user, owner] : {std::pair(a, b), std::pair(b, a)}) {
    use_gpu(user);
    const cudaError_t status = cudaDeviceEnablePeerAccess(owner, 0);
    check_cuda(status == cudaErrorPeerAccessAlreadyEnabled ? cudaSuccess : status,
               fmt::format("give GPU {} peer access to GPU {}", user, owner));
  }
}

void disable_peers(int a, int b) {
  for (const auto& [user, owner] : {std::pair(a, b), std::pair(b, a)}) {
    use_gpu(user);
    check_cuda(cudaDeviceDisablePeerAccess(owner), "end peer access");
  }
}

void check_room(int gpu, Bytes size) {
  use_gpu(gpu);
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), fmt::format("ask about the memory of GPU {}", gpu));
  if (size.count() > free) {
    throw Error(fmt::format("GPU {} has too little memory: this needs {}, and {} of its {} are free", gpu,
                            to_string(size), to_string(Bytes(free)), to_string(Bytes(total))));
  }
}

GpuMemory allocate(int gpu, Bytes size) {
  check_room(gpu, size);
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, std::max<std::size_t>(size.count(), 1)),
             fmt::format("allocate {} of memory on GPU {}", to_string(size), gpu));
  return GpuMemory(static_cast<std::byte*>(memory));
}

PinnedMemory allocate_pinned(Bytes size) {
  void* memory = nullptr;
  check_cuda(cudaMallocHost(&memory, size.count()), fmt::format("pin {} of the host's memory", to_string(size)));
  return PinnedMemory(static_cast<std::byte*>(memory));
}

Stream::Stream(int gpu) : gpu_(gpu) {
  use_gpu(gpu);
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  stream_.reset(stream);
}

Duration time_each(std::span<const Stream> streams, int repeats, const std::function<void()>& enqueue) {
  std::vector<Event> starts;
  std::vector<Event> stops;
  for (const Stream& stream : streams) {
    starts.push_back(new_event(stream));
    stops.push_back(new_event(stream));
  }
  enqueue();
  finish_streams(streams);
  record(streams, starts);
  for (int repeat = 0; repeat < repeats; ++repeat) {
    enqueue();
  }
  record(streams, stops);
  finish_streams(streams);
  float longest = 0;
  for (std::size_t place = 0; place < streams.size(); ++place) {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, starts[place].get(), stops[place].get()), "read a timer");
    longest = std::max(longest, milliseconds);
  }
  return Duration(longest * 1e-3 / repeats);
}

}  // namespace topoplan::run::cuda
