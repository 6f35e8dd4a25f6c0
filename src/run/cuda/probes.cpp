#include "run/cuda/probes.hpp"

#include <sched.h>

#include <algorithm>

#include "base/words.hpp"
#include "run/cuda/runtime.hpp"

namespace topoplan::run::cuda {
namespace {

/// Linux takes new pages from the memory nearest to the thread, so it runs on these cores for the length of a scope.
class OnCores {
 public:
  explicit OnCores(std::string_view list) {
    cpu_set_t cores{};
    for (const std::string_view range : words::split(list, ',')) {
      const std::vector<std::string_view> ends = words::split(range, '-');
      const std::uint64_t last = std::min<std::uint64_t>(words::whole_number(ends.back()).value_or(0), CPU_SETSIZE - 1);
      for (std::uint64_t core = words::whole_number(ends.front()).value_or(CPU_SETSIZE); core <= last; ++core) {
        CPU_SET(core, &cores);
      }
    }
    // A job may have none of them. It then measures what it would get.
    moved_ = sched_getaffinity(0, sizeof before_, &before_) == 0 && sched_setaffinity(0, sizeof cores, &cores) == 0;
  }
  OnCores(const OnCores&) = delete;
  OnCores& operator=(const OnCores&) = delete;
  ~OnCores() {
    if (moved_) {
      sched_setaffinity(0, sizeof before_, &before_);
    }
  }

 private:
  cpu_set_t before_{};
  bool moved_ = false;
};

Duration time_copy(const Stream& stream, std::byte* target, const std::byte* source, Bytes size, int repeats) {
  use_gpu(stream.gpu());
  return time_each({&stream, 1}, repeats, [&] {
    check_cuda(cudaMemcpyAsync(target, source, size.count(), cudaMemcpyDefault, stream.get()), "start a copy");
  });
}

Bandwidth best_rate(int gpu, std::byte* target, const std::byte* source, Duration window) {
  constexpr int trials = 3;
  const Stream stream(gpu);
  const Duration first = time_copy(stream, target, source, probe_size, 1);
  const auto repeats = static_cast<int>(std::clamp(window.seconds() / trials / first.seconds(), 1.0, 1e6));
  Duration best = time_copy(stream, target, source, probe_size, repeats);
  for (int trial = 1; trial < trials; ++trial) {
    best = std::min(best, time_copy(stream, target, source, probe_size, repeats));
  }
  return probe_size / best;
}

}  // namespace

BothWays probe_pair(int from, int to, Duration window) {
  const GpuMemory near = allocate(from, probe_size);
  const GpuMemory far = allocate(to, probe_size);
  const bool are_peers = can_be_peers(from, to);
  if (are_peers) {
    enable_peers(from, to);
  }
  const BothWays rates{best_rate(from, far.get(), near.get(), window), best_rate(to, near.get(), far.get(), window)};
  // Without NVSwitch, a GPU can have eight peers at a time.
  if (are_peers) {
    disable_peers(from, to);
  }
  return rates;
}

BothWays probe_host_link(int gpu, std::string_view cores, Duration window) {
  const GpuMemory own = allocate(gpu, probe_size);
  const OnCores nearby(cores);
  const PinnedMemory host = allocate_pinned(probe_size);
  return {best_rate(gpu, host.get(), own.get(), window), best_rate(gpu, own.get(), host.get(), window)};
}

Bandwidth probe_memory(int gpu, Bytes size, int iterations) {
  const GpuMemory source = allocate(gpu, size);
  const GpuMemory target = allocate(gpu, size);
  return size * 2 / time_copy(Stream(gpu), target.get(), source.get(), size, iterations);
}

}  // namespace topoplan::run::cuda
