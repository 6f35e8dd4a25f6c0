#include "run/cuda/sum_thread.hpp"

namespace topoplan::run::cuda {
namespace {

template <typename Format>
__global__ void __launch_bounds__(block_threads) sum(const __grid_constant__ SumArguments arguments) {
  SumThread<Format>::run(arguments, blockIdx.x, threadIdx.x);
}

}  // namespace

void* sum_kernel(ElementType element) {
  return visit_format(element, [](auto format) { return reinterpret_cast<void*>(&sum<decltype(format)>); });
}

}  // namespace topoplan::run::cuda
