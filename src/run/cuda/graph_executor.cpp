#include "run/cuda/graph_executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "run/cuda/kernels.hpp"

namespace topoplan::run::cuda {
namespace {

void connect_gpus(const gpu::WorkGraph& graph, const std::vector<int>& gpus) {
  std::set<std::pair<int, int>> pairs;
  for (const gpu::Work& work : graph.works) {
    for (const gpu::Site& source : work.sources) {
      if (gpus[source.rank] != gpus[work.target.rank]) {
        pairs.insert(std::minmax(gpus[source.rank], gpus[work.target.rank]));
      }
    }
  }
  for (const auto& [a, b] : pairs) {
    if (!can_be_peers(a, b)) {
      throw Error(fmt::format(
          "the schedule moves data between GPU {} and GPU {}, which have no peer access; choose other --devices or "
          "another --algorithm, and see what 'topoplan doctor local' finds",
          a, b));
    }
    enable_peers(a, b);
  }
}

// A node runs on the GPU that is current when it is added.

/// The sender runs it, since writes over PCIe need not wait for an answer as reads do.
cudaGraphNode_t add_copy(cudaGraph_t graph, std::span<const cudaGraphNode_t> after, const gpu::Work& work,
                         const RankMemory& memory) {
  use_gpu(memory.gpus()[work.sources.front().rank]);
  cudaGraphNode_t node = nullptr;
  check_cuda(cudaGraphAddMemcpyNode1D(&node, graph, after.data(), after.size(), memory.address(work.target),
                                      memory.address(work.sources.front()), work.bytes, cudaMemcpyDefault),
             "add a copy to the graph");
  return node;
}

cudaGraphNode_t add_sum(cudaGraph_t graph, std::span<const cudaGraphNode_t> after, const gpu::Work& work,
                        const RankMemory& memory, ElementType element) {
  SumArguments arguments{memory.address(work.target), {}, 0, work.bytes};
  for (const gpu::Site& source : work.sources) {
    arguments.sources[arguments.source_count++] = memory.address(source);
  }
  void* parameter = &arguments;
  cudaKernelNodeParams launch{};
  launch.func = sum_kernel(element);
  launch.gridDim = dim3(sum_blocks(work.bytes));
  launch.blockDim = dim3(block_threads);
  launch.kernelParams = &parameter;
  use_gpu(memory.gpus()[work.target.rank]);
  cudaGraphNode_t node = nullptr;
  check_cuda(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &launch), "add a sum to the graph");
  return node;
}

}  // namespace

GraphExecutor::GraphExecutor(const gpu::WorkGraph& graph, const RankMemory& memory, ElementType element) {
  connect_gpus(graph, memory.gpus());
  cudaGraph_t handle = nullptr;
  check_cuda(cudaGraphCreate(&handle, 0), "create a graph");
  const Owned<cudaGraph_t, cudaGraphDestroy> draft(handle);
  std::vector<cudaGraphNode_t> nodes;
  for (const gpu::Work& work : graph.works) {
    std::vector<cudaGraphNode_t> after(work.after.size());
    std::transform(work.after.begin(), work.after.end(), after.begin(),
                   [&](gpu::WorkIndex index) { return nodes[index]; });
    nodes.push_back(work.is_copy() ? add_copy(handle, after, work, memory)
                                   : add_sum(handle, after, work, memory, element));
  }
  use_gpu(memory.gpus().front());
  cudaGraphExec_t ready = nullptr;
  check_cuda(cudaGraphInstantiateWithFlags(&ready, handle, 0), "prepare the graph");
  graph_.reset(ready);
}

void GraphExecutor::enqueue(const Stream& stream) const {
  use_gpu(stream.gpu());
  check_cuda(cudaGraphLaunch(graph_.get(), stream.get()), "launch the graph");
}

}  // namespace topoplan::run::cuda
