#pragma once

#include "run/cuda/kernels.hpp"

namespace topoplan::test {

/// What the stand-in's sum_kernel points to.
struct FakeKernel {
  void (*run_thread)(const run::cuda::SumArguments&, std::uint32_t block, std::uint32_t thread);
  std::size_t element_bytes;
};

}  // namespace topoplan::test
