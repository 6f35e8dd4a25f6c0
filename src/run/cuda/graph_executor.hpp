// A WorkGraph as one CUDA graph over all its GPUs: a copy node or a kernel node for each piece of work.
#pragma once

#include "run/cuda/rank_memory.hpp"

namespace topoplan::run::cuda {

class GraphExecutor {
 public:
  /// Turns on peer access between the GPUs that exchange data, and throws Error if two of them cannot have it. The
  /// memory must outlive the executor.
  GraphExecutor(const gpu::WorkGraph& graph, const RankMemory& memory, ElementType element);

  void enqueue(const Stream& stream) const;

 private:
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

}  // namespace topoplan::run::cuda
