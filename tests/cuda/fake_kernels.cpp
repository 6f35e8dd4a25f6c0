// The kernels' own code, compiled for the host.
#include "cuda/fake_kernels.hpp"

#include "cuda/sum_thread.hpp"

namespace topoplan::gpu {

void* sum_kernel(Element element) {
  return visit_format(element, []<typename Format>(Format /*format*/) -> void* {
    static test::FakeKernel kernel{SumThread<Format>::run, sizeof(typename Format::Stored)};
    return &kernel;
  });
}

}  // namespace topoplan::gpu
