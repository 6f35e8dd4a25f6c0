// The kernels' own code, compiled for the host.
#include "run/cuda/fake_kernels.hpp"

#include "run/cuda/sum_thread.hpp"

namespace topoplan::run::cuda {

void* sum_kernel(ElementType element) {
  return visit_format(element, []<typename Format>(Format /*format*/) -> void* {
    static test::FakeKernel kernel{SumThread<Format>::run, sizeof(typename Format::Stored)};
    return &kernel;
  });
}

}  // namespace topoplan::run::cuda
